//! One turn for the preset panes and the seats together.

use futures::{Stream, StreamExt};
use twofold_interface::Engine;

use crate::base::{Id, Time};
use crate::chat::flow::{Answers, Intent};
use crate::chat::plan::Plan;
use crate::chat::turn::{Refusal, Scene};
use crate::domain::character::Character;
use crate::domain::conversation::{Conversation, Progress, Turn};
use crate::domain::opening::Opening;
use crate::domain::pane::Pane;
use crate::domain::profile::Profile;
use crate::domain::seat::{MOST_SEATS, Seat};
use crate::personalize::index::Index;

const SLOTS: [&str; MOST_SEATS] = ["seat-1", "seat-2", "seat-3", "seat-4"];

/// A seat, with what it names.
#[derive(Clone, Debug, PartialEq)]
pub struct Seated {
    pub seat: Seat,
    pub character: Option<Character>,
    pub profile: Option<Profile>,
}

impl Seated {
    /// `character` is the one that it names. `None` if that, its version or the profile is gone, or it cannot be made in
    /// the seat's way.
    pub fn find(seat: &Seat, character: Option<Character>, profiles: &[Profile]) -> Option<Self> {
        let character = || character?.at_version(&seat.version)?.made(seat.way).ok();
        let profile = || profiles.iter().find(|own| own.id == seat.profile).cloned();
        let character = if seat.pane().has_character() { Some(character()?) } else { None };
        let profile = if seat.pane().has_profile() { Some(profile()?) } else { None };
        Some(Self { seat: seat.clone(), character, profile })
    }

    /// It has its own profile's facts and style, and the user's role. It recalls no memory, and learns nothing.
    pub fn profile_beside(&self, own: &Profile) -> Profile {
        let Profile { roles, role, withdrawn, .. } = own.clone();
        let given = self.profile.clone().unwrap_or_else(|| Profile::new(""));
        Profile { roles, role, withdrawn, suggestions: Vec::new(), recalls_memories: false, ..given }
    }

    /// As if it were the only pane.
    pub fn scene(&self, scene: &Scene) -> Scene {
        Scene {
            conversation: scene.conversation.seen_from(&self.seat),
            panes: [self.seat.pane()].into(),
            character: self.character.clone().unwrap_or_default(),
            profile: self.profile_beside(&scene.profile),
            memories: Vec::new(),
            ..scene.clone()
        }
    }
}

pub struct Round {
    pub turn: Turn,
    pub openings: Vec<Opening>,
    /// The presets' has no seat. Each is for [`Round::turn`].
    pub plans: Vec<(Option<Seat>, Plan)>,
}

impl Round {
    /// Each event comes with its plan's place.
    pub fn write<'a, E: Engine>(
        &self,
        engine: &'a E,
    ) -> impl Stream<Item = (usize, Pane, Progress)> + Unpin + use<'a, E> {
        // The engine reads prompts in the order of their coming, and a short one should not wait for a long one.
        let mut plans = Vec::from_iter(self.plans.iter().enumerate());
        plans.sort_by_key(|(_, (_, plan))| plan.turn.replies.values().map(|reply| reply.usage.prompt).max());
        futures::stream::select_all(
            plans
                .into_iter()
                .map(|(place, (_, plan))| plan.write(engine).map(move |(pane, progress)| (place, pane, progress))),
        )
    }
}

/// The [`Answers`] to each plan of a round.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Answering(Vec<(Option<Seat>, Answers)>);

impl Answering {
    pub fn new(round: &Round) -> Self {
        Self(round.plans.iter().map(|(seat, plan)| (seat.clone(), Answers::new(plan))).collect())
    }

    /// `None` stands for the presets.
    pub fn of(&self, seat: Option<&Seat>) -> Answers {
        self.0.iter().find(|(own, _)| own.as_ref() == seat).map(|(_, answers)| answers.clone()).unwrap_or_default()
    }

    /// Takes an event of [`Round::write`], and returns whether it is time to save.
    pub fn advance(&mut self, (place, pane, progress): &(usize, Pane, Progress), now: Time) -> bool {
        self.0.get_mut(*place).is_some_and(|(_, answers)| answers.advance(*pane, progress, now))
    }

    pub fn stop(&mut self) {
        self.0.iter_mut().for_each(|(_, answers)| answers.stop());
    }

    pub fn save_in(&self, conversation: &mut Conversation) {
        for (seat, answers) in &self.0 {
            match seat {
                Some(seat) => answers.save_aside(seat, conversation),
                None => answers.save_in(conversation),
            }
        }
    }

    pub fn announcement(&self) -> String {
        self.0.iter().map(|(_, answers)| answers.announcement()).collect()
    }
}

impl Intent {
    /// Who answers where several share the conversation. A turn that is answered again keeps its speaker.
    pub fn speaker(&self, conversation: &Conversation, chosen: &Id) -> Id {
        let speaker_of =
            |turn: &Turn| turn.replies.values().find_map(|reply| Some(conversation.speaker(reply)?.character.clone()));
        let story = &conversation.story;
        match self {
            Self::Send { message, .. } => {
                story.next_speaker(message, chosen, conversation.last_turn().and_then(speaker_of).as_ref()).clone()
            }
            Self::Again { turn, .. } | Self::Resume { turn, .. } => {
                let is_there = |id: &Id| story.is_shared() && story.cast.iter().any(|member| member.id == *id);
                speaker_of(turn).filter(is_there).unwrap_or_else(|| chosen.clone())
            }
        }
    }

    fn seen_from(&self, seat: &Seat) -> Self {
        match self {
            Self::Send { .. } => self.clone(),
            Self::Again { turn, seed } => Self::Again { turn: turn.seen_from(seat), seed: *seed },
            Self::Resume { turn, pane, start } => {
                Self::Resume { turn: turn.seen_from(seat), pane: *pane, start: start.clone() }
            }
        }
    }

    /// `asker` is the seat whose reply is to go on, where it is not a preset's.
    pub async fn plan_round(
        &self,
        scene: Scene,
        seats: &[Seated],
        asker: Option<&Seat>,
        engine: &impl Engine,
        index: &Index,
        now: Time,
    ) -> Result<Round, Refusal> {
        let (earlier, is_unasked) = match self {
            Self::Send { message, .. } => (None, message.trim().is_empty()),
            Self::Again { turn, .. } | Self::Resume { turn, .. } => (Some(turn), turn.text.is_empty()),
        };
        let is_resumed = matches!(self, Self::Resume { .. });
        let answers = |own: &&Seated| if is_resumed { asker == Some(&own.seat) } else { !is_unasked };
        let (seats, mut plans): (Vec<_>, _) = (seats.iter().filter(answers).collect(), Vec::new());
        // With no pane at all, the presets' plan gives the refusal.
        let asks_presets = if is_resumed { asker.is_none() } else { !scene.panes.is_empty() || seats.is_empty() };
        if asks_presets {
            plans.push((None, self.plan(scene.clone(), engine, index, now).await?));
        }
        for (own, slot) in seats.into_iter().zip(SLOTS) {
            // Two that are alike show one reply.
            if plans.iter().all(|(seat, _)| seat.as_ref() != Some(&own.seat)) {
                let plan = self.seen_from(&own.seat).plan(own.scene(&scene), engine, index, now).await?;
                plans.push((Some(own.seat.clone()), Plan { slot: Some(slot), ..plan }));
            }
        }
        let earlier = earlier.map(|turn| turn.alternative(&scene.profile.withdrawn, now));
        let mut turn = match plans.first().ok_or(Refusal::NoReply)? {
            (None, plan) => plan.turn.clone(),
            (Some(_), plan) => earlier.clone().unwrap_or(Turn { replies: Default::default(), ..plan.turn.clone() }),
        };
        // Seats that are not asked again keep the replies that they had.
        turn.asides = earlier.map(|earlier| earlier.asides).unwrap_or_default();
        for (seat, plan) in plans.iter_mut().filter_map(|(seat, plan)| Some((seat.as_ref()?, plan))) {
            plan.turn.replies.values().for_each(|reply| turn.set_aside(seat, reply.clone()));
            (plan.turn.id, plan.suggestions) = (turn.id.clone(), Vec::new());
        }
        let openings = plans.iter().flat_map(|(_, plan)| plan.openings.clone()).collect();
        Ok(Round { turn, openings, plans })
    }
}
