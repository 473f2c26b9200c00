//! The flow of a turn, as the page drives it.

use futures::StreamExt;
use twofold_core::chat::flow::{Answers, Intent};
use twofold_core::domain::conversation::Outcome;
use twofold_interface::{Ending, Event, Usage};

use super::*;

impl Chat {
    fn plan(&self, intent: Intent) -> Plan {
        block_on(intent.plan(self.scene.clone(), &self.engine, &self.index, 5000)).unwrap()
    }

    /// Returns the conversation's branch: each message, with its reply in `role`.
    fn follow(&mut self, intent: Intent) -> Vec<String> {
        let plan = self.plan(intent);
        let (mut answers, conversation) = (Answers::new(&plan), &mut self.scene.conversation);
        conversation.add(plan.turn.clone(), plan.openings.clone());
        for (pane, event) in block_on(plan.start(&self.engine).collect::<Vec<_>>()) {
            if answers.receive(pane, &event, 5000) {
                answers.save_in(conversation);
            }
        }
        self.scene.parent.clone_from(&conversation.head);
        let branch = conversation.branch(conversation.head.as_ref());
        branch.iter().map(|turn| format!("{} {}", turn.text, turn.replies[&Pane::Role].text)).collect()
    }
}

fn new_message(message: &str) -> Intent {
    Intent::Send { message: message.into(), replaces: None }
}

#[test]
fn an_edited_or_resumed_turn_branches_where_the_old_one_stood() {
    let mut chat = Chat::new();
    chat.follow(new_message("One."));
    assert_eq!(chat.follow(new_message("Two.")), ["One. Reply in role.", "Two. Reply in role."]);
    let second = chat.scene.conversation.turns[1].clone();
    let edited = chat.follow(Intent::Send { message: "Three.".into(), replaces: Some(second.clone()) });
    assert_eq!(edited, ["One. Reply in role.", "Three. Reply in role."]);
    let resumed = chat.follow(Intent::Resume { turn: second.clone(), pane: Pane::Role, start: "Well: ".into() });
    assert_eq!(resumed, ["One. Reply in role.", "Two. Well: Reply in role."]);
    assert_eq!(chat.scene.conversation.alternatives(&second).len(), 3);
}

#[test]
fn again_asks_the_panes_that_show_and_suggests_nothing_twice() {
    let mut chat = Chat::new();
    let first = chat.send("I play the oboe.");
    chat.scene.panes = [Pane::Profile].into();
    let again = chat.plan(Intent::Again { turn: first.turn.clone(), seed: 77 });
    assert_eq!((first.suggestions.len(), again.suggestions.len()), (1, 0));
    assert_eq!((&again.turn.parent, again.turn.origin()), (&None, &first.turn.id));
    assert_eq!(again.prompts.keys().collect::<Vec<_>>(), [&Pane::Profile]);
    assert_eq!(again.turn.replies[&Pane::Profile].settings.seed, 77);
    assert_eq!(again.turn.replies[&Pane::Role], first.turn.replies[&Pane::Role]);
}

#[test]
fn replies_are_saved_each_second_and_at_their_end_and_stopping_keeps_their_words() {
    let mut chat = Chat::new();
    chat.scene.panes = [Pane::Plain, Pane::Role].into();
    let plan = chat.plan(new_message("Hello"));
    let (mut answers, word) = (Answers::new(&plan), Event::Text("Arr ".into()));
    answers.receive(Pane::Role, &Event::Reading { read: 3, total: 9 }, 5100);
    assert_eq!(answers.get(Pane::Role).unwrap().reading, Some((3, 9)));
    assert_eq!([5400, 6100, 6900].map(|now| answers.receive(Pane::Role, &word, now)), [false, true, false]);
    assert!(answers.receive(Pane::Plain, &Event::Generated { ending: Ending::Length, usage: Usage::default() }, 6901));

    answers.stop();
    chat.scene.conversation.add(plan.turn, plan.openings);
    answers.save_in(&mut chat.scene.conversation);
    let (role, plain) = (chat.last_reply(Pane::Role), chat.last_reply(Pane::Plain));
    assert_eq!((&role.outcome, &plain.outcome), (&Outcome::Stopped, &Outcome::Length));
    assert_eq!((role.timing.waiting, role.timing.writing), (400, 1500));
    assert_eq!(answers.announcement(), "Plain: \nRole-play: Arr Arr Arr \n");
}
