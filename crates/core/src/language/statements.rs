//! Finds what a message says in the user's own voice, and which of that is a lasting fact.
//!
//! These are rules of English, not a model's judgement. So a fact is always a piece of the message,
//! and can never be invented.

use super::words::{List, Words};
use crate::base::text::sentences;

/// The rest of a longer message is a pasted document, not talk about oneself.
const MOST_BYTES: usize = 2000;

/// All that follows one of these is make-believe, or someone else's text.
const NOT_IN_EARNEST: List = List(
    "imagine, pretend, suppose, supposing, hypothetically, what if, let s say, let s play, let us say, say i am, say that i, \
     assume, assuming, role play, roleplay, in character, act as, you play, in this story, in my story, in the game, in my dream, \
     translate, proofread, rewrite, paraphrase, correct this, fix this, repeat after me, this sentence, just kidding, once upon a time",
);
/// The rest of the sentence is then conditional, or reported.
const CONDITIONS: List = List(
    "if, unless, whether, wish, maybe, perhaps, one day, someday, said, says, told me, tells me, wrote, writes, claims, thinks, asked, quote, lyrics",
);
/// Openings that add nothing to a statement.
const FILLERS: List = List(
    "hi, hello, hey, well, so, oh, ok, okay, yes, yeah, no, and, but, also, plus, actually, honestly, anyway, btw, fyi, \
     by the way, for the record, just so you know, you should know that, you should know, please, remember that, remember, note that, \
     keep in mind that, keep in mind, because, since, as, given that, although, though, now that, now, sadly, unfortunately, \
     personally, these days, nowadays, recently, last year, last month, last week, like i said, as i said, like i told you, as i told you",
);
const SUBJECTS: List = List("i, we, my, our");
const QUESTIONS: List = List(
    "what, which, who, where, when, why, how, can, could, should, would, will, do, does, did, is, are, am, any, anything, shall, may, \
     tell, give, show, suggest, recommend, explain, write, name, list, help, make, plan, pick, find, teach, describe, define, put, count, summarize",
);
/// Where one clause ends and another starts, if a subject or a question follows.
const JOINS: List = List("and, but, so, because, since, though, although");
const OTHER_SUBJECTS: List = List("he, she, it, they, you, there, that");

/// What may stand between a subject and its verb.
pub const BEFORE_VERB: List = List(
    "do, does, not, never, always, usually, often, mostly, only, also, still, really, just, recently, actually, absolutely, \
     currently, now, no longer, finally, generally, normally, rarely, sometimes, both, quite, totally, kind of",
);
const PASSING: List = List(
    "today, tonight, right now, at the moment, this morning, this afternoon, this evening, yesterday, last night, tomorrow, earlier, just now",
);
const HABITS: List = List(
    "every, each, usually, always, never, often, daily, weekly, a week, a day, a lot, for a living, weekends, mondays, tuesdays, wednesdays, thursdays, fridays, saturdays, sundays, for years",
);
/// Events that change a life, even if they happened only yesterday.
const MILESTONES: List = List(
    "moved to, got married, got engaged, adopted, got a puppy, got a kitten, got a dog, got a cat, new job, was diagnosed, gave birth, graduated, retired, just turned",
);
const PLANS: List = List(
    "trying to lose, trying to quit, trying to learn, trying to save, going to university, going to college, getting married",
);
/// Someone who says this of themselves is playing.
const STORYBOOK: List = List(
    "am a wizard, am a mighty, am an evil, am the king, am the queen, am a dragon, am an elf, am a vampire, am a knight, am a pirate, am a ghost, am a robot, am an alien, my sword, my wand, my spaceship, my kingdom, a spell, a fireball",
);
/// The conversation itself, not the user's life.
const ABOUT_THE_CHAT: List = List(
    "you, your, question, questions, answer, message, reply, idea, problem, request, mistake, bad, apologies, point, guess, turn, goodness, god, pleasure, error, bug, doubt, option, version, explanation, example, suggestion, another one, that one, this one, first one, second one",
);
const VAGUE_OBJECTS: List = List(
    "it, that, this, these, those, them, him, her, so, what, how, why, when, where, the way, something, anything, nothing, one",
);
/// What one is only for a moment, or does only in the chat.
const MOODS: List = List(
    "tired, bored, hungry, thirsty, sleepy, sad, happy, glad, sorry, sure, certain, confused, lost, stuck, ready, done, back, here, home, fine, ok, okay, good, great, \
     well, busy, late, cold, hot, sick, ill, angry, upset, annoyed, excited, nervous, worried, stressed, curious, impressed, surprised, afraid that, afraid not, afraid i, \
     kidding, joking, looking, trying, wondering, thinking, asking, hoping, going, getting a, getting an, feeling, having, making, cooking, eating, talking, saying, waiting, \
     leaving, sitting, standing, testing, about to, in a hurry, in the mood, off, out, on my way, able, unable",
);
const DEGREES: List =
    List("not, so, very, really, a bit, a little, quite, just, still, pretty, too, also, now, kind of, currently");
/// Verbs that state something lasting, whatever follows.
const LASTING_VERBS: List = List(
    "live, work, love, like, enjoy, adore, prefer, hate, dislike, detest, own, keep, play, speak, study, teach, drive, ride, eat, drink, collect, support, volunteer, \
     come from, suffer, belong, attend, manage, run a, run an, run my, run the, use, wear, avoid, follow a, practise, practice, look after, care for, go by, smoke, \
     moved, relocated, grew up, adopted, bought a, sold, quit, stopped, gave up, started, took up, switched, married, got married, got engaged, got a, got an, graduated, \
     retired, turned, became, joined, lived, worked, studied, played, used to",
);
/// Verbs of thinking, wanting and talking, and past tenses that do not end in “ed”.
const PASSING_VERBS: List = List(
    "see, think, guess, understand, know, mean, meant, need, want, wonder, hope, agree, disagree, believe, feel, suppose, doubt, bet, get, got, forget, forgot, remember, \
     appreciate, thank, apologize, apologise, beg, ask, say, tell, mind, care, will, would, could, should, might, may, must, shall, did, had, was, were, went, saw, \
     made, ate, took, found, lost, heard, thought, felt, came, gave, left, met, ran, wrote, slept, woke, bought, told, said, give up, promise, plan, seem, try",
);
/// A verb that is not known to be lasting tells of one action if one of these follows: “I open the door”.
const ONE_OCCASION: List = List(
    "the, my, his, her, their, a, an, up, down, in, into, inside, out, around, back, away, at, toward, towards, over, through, forward, off",
);

/// What a message holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    /// Its clauses that neither ask nor pretend, as sentences.
    pub statements: Vec<String>,
    /// Those of them that state something lasting about the user.
    pub facts: Vec<String>,
    /// It has actions between asterisks, or sets up a pretence.
    pub is_play: bool,
}

pub fn read(message: &str) -> Reading {
    let message = &message[..message.floor_char_boundary(MOST_BYTES)];
    let mut reading = Reading { is_play: has_action(message), ..Reading::default() };
    for sentence in sentences(&without_quotations(message)) {
        let clauses = clauses(sentence);
        // “I would move if I could”: a condition also takes the certainty from what precedes it.
        let is_conditional = Words::new(sentence).mention(List("would, could"))
            && Words::new(sentence).mention(List("if i were, if i had"));
        for (index, clause) in clauses.iter().enumerate() {
            let words = Words::new(clause);
            reading.is_play |= words.mention(NOT_IN_EARNEST);
            if reading.is_play {
                return reading;
            }
            let (clause, words) = without_fillers(clause, words);
            if is_conditional || words.mention(CONDITIONS) {
                break;
            }
            let is_asked = index + 1 == clauses.len() && sentence.ends_with('?');
            if is_asked || words.start_with(QUESTIONS) || words.iter().count() < 3 && !words.start_with(SUBJECTS) {
                continue;
            }
            let statement = as_statement(&clause);
            reading.facts.extend((is_lasting(&words) && !clause.contains(QUOTED)).then(|| statement.clone()));
            reading.statements.extend((!clause.contains(QUOTED)).then_some(statement));
        }
    }
    reading
}

/// One asterisk on each side of several words marks an action. Around one word it is emphasis.
fn has_action(message: &str) -> bool {
    let message = message.replace("**", "");
    let inside = message.split('*').skip(1).step_by(2).take(message.matches('*').count() / 2);
    message.trim_start().starts_with('*') && message.matches('*').count() > 1 || { inside }
        .any(|text| text.trim() == text && text.contains(' '))
}

/// Stands where a quotation was.
const QUOTED: char = '\u{fffc}';

/// A quoted name or title stays. A quotation in the first person, a quoted line and code do not.
fn without_quotations(message: &str) -> String {
    let prose: String = message
        .split("```")
        .step_by(2)
        .flat_map(str::lines)
        .filter(|line| !line.trim_start().starts_with('>'))
        .flat_map(|line| [line, "\n"])
        .collect();
    let (mut kept, mut rest) = (String::new(), prose.as_str());
    let opens = |text: &str, index: usize, mark: char| {
        "\"“«`".contains(mark) || "'‘".contains(mark) && !text[..index].ends_with(char::is_alphanumeric)
    };
    while let Some((start, mark)) = rest.char_indices().find(|&(index, mark)| opens(rest, index, mark)) {
        let (inside, is_single) = (&rest[start + mark.len_utf8()..], "'‘".contains(mark));
        let closes = |&(index, end): &(usize, char)| match is_single {
            true => "'’".contains(end) && !inside[index + end.len_utf8()..].starts_with(char::is_alphanumeric),
            false => "\"”»`".contains(end),
        };
        let length = inside.char_indices().find(closes).map_or(inside.len(), |(index, end)| index + end.len_utf8());
        let end = rest.len() - inside.len() + length;
        if Words::new(&inside[..length]).mention(SUBJECTS) {
            kept.extend(rest[..start].chars().chain([QUOTED]));
        } else {
            kept.push_str(&rest[..end]);
        }
        rest = &rest[end..];
    }
    kept + rest
}

/// Cuts a sentence wherever a new subject or a question starts. Lists stay whole.
fn clauses(sentence: &str) -> Vec<String> {
    let tokens: Vec<_> = sentence.split_whitespace().collect();
    let mut clauses = vec![String::new()];
    for (index, token) in tokens.iter().enumerate() {
        let follows_pause = index > 0 && tokens[index - 1].ends_with([',', ';', ':', '-', '–', '—']);
        let is_join = JOINS.has(&token.to_lowercase());
        let current = clauses.last_mut().expect("there is always one");
        if follows_pause || is_join {
            let ahead = Words::new(&tokens[index..tokens.len().min(index + 4)].join(" ")).after(JOINS);
            // In “my wife and I”, nothing has been said yet.
            let is_shared_subject =
                !follows_pause && Words::new(current).start_with(List("my")) && current.split(' ').count() <= 3;
            let is_tag = follows_pause && index + 2 >= tokens.len() && sentence.ends_with('?');
            let starts_clause = ahead.start_with(SUBJECTS)
                || ahead.start_with(OTHER_SUBJECTS)
                || ahead.start_with(QUESTIONS) && (follows_pause || sentence.ends_with('?'));
            if !current.is_empty() && (starts_clause && !is_shared_subject || is_tag) {
                clauses.push((*token).into());
                continue;
            }
        }
        current.extend([if current.is_empty() { "" } else { " " }, token]);
    }
    clauses
}

fn without_fillers(clause: &str, words: Words) -> (String, Words) {
    let bare = words.after(FILLERS);
    let mut rest = clause;
    while Words::new(rest).iter().count() > bare.iter().count() {
        rest = rest.split_once(' ').map_or("", |(_, rest)| rest);
    }
    // “As a nurse, …” is the one place where words are added.
    if words.start_with(List("as a, as an"))
        && !words.mention(List("result, rule, start, joke, test, example, list, table, poem, story"))
    {
        let clause = format!("I am {}", rest.split(',').next().unwrap_or_default());
        return (clause.clone(), Words::new(&clause));
    }
    (rest.into(), bare)
}

fn as_statement(clause: &str) -> String {
    let mut characters = clause.trim_end_matches([',', ';', ':', '.', '!', '-', '–', '—', ' ']).chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

fn is_lasting(words: &Words) -> bool {
    if words.mention(ABOUT_THE_CHAT) || words.mention(STORYBOOK) || words.mention(PASSING) && !words.mention(MILESTONES)
    {
        return false;
    }
    if !words.start_with(SUBJECTS) {
        return words.start_with(List("call me"))
            || words.mention(List("is my, are my"))
                && !words.start_with(VAGUE_OBJECTS)
                && !words.start_with(List("here"));
    }
    if words.mention(MILESTONES) && !words.mention(List("will, going to, want, hope, plan")) || words.mention(PLANS) {
        return true;
    }
    if words.start_with(List("my, our")) {
        // A passing mention of someone else's affairs is not about the user.
        if words.skip(1).start_with(List(
            "friend, friends, colleague, neighbour, neighbor, boss, teacher, classmate, guest, guests, character",
        )) {
            return false;
        }
        let verb = |word: &&str| {
            List("is, are, has, have, died, passed, loves, likes, hates, lives, works, runs, uses, plays, i").has(word)
        };
        return words.iter().position(|word| verb(&word)).is_some_and(|index| {
            let rest = words.skip(index + 1).after(DEGREES);
            let is_broken = rest.start_with(List("working, broken, crashing, slow, wrong, due, failing, empty"));
            (rest.iter().count() > 0 || words.mention(List("died"))) && !rest.start_with(MOODS) && !is_broken
        });
    }
    let predicate = words.skip(1).after(BEFORE_VERB);
    let rest = |verb: &str| predicate.skip(verb.split(' ').count());
    let is_said = |rest: &Words| rest.iter().count() > 0 && !rest.start_with(VAGUE_OBJECTS);
    if let Some(verb) = predicate.opening(List("am, are, have been, was born, was raised, was diagnosed")) {
        let state = rest(verb).after(DEGREES);
        return is_said(&state) && !state.start_with(MOODS);
    }
    if let Some(verb) = predicate.opening(List("have, have got")) {
        let object = rest(verb).after(BEFORE_VERB);
        let is_event = object.iter().next().is_some_and(|word| {
            word.ends_with("ed") && !LASTING_VERBS.has(word)
                || List("to, no clue, time, heard, seen, done, read, had enough, lost, forgotten, made, written")
                    .has(word)
        });
        return is_said(&object)
            && !is_event
            && !object.mention(List("headache, cold, minute, minutes, homework, exam, test, meeting, clue, enough"));
    }
    if let Some(verb) = predicate.opening(List("can not, can")) {
        return rest(verb)
            .start_with(List("swim, eat, drink, drive, speak, stand, have, play, ride, cook, tolerate, digest"))
            && is_said(&rest(verb).skip(1))
            || rest(verb).iter().eq(["swim"])
            || rest(verb).iter().eq(["drive"]);
    }
    if let Some(verb) = predicate.opening(LASTING_VERBS) {
        let is_vague = rest(verb).start_with(VAGUE_OBJECTS)
            || verb == "keep" && rest(verb).iter().next().is_some_and(|word| word.ends_with("ing"));
        return !is_vague
            && (rest(verb).iter().count() > 0
                || List("smoke, drink, drive, retired, graduated, got married, got engaged").has(verb));
    }
    let is_past = predicate.iter().next().is_none_or(|verb| verb.ends_with("ed") && !verb.ends_with("eed"));
    let object = predicate.skip(1);
    !is_past
        && !predicate.start_with(PASSING_VERBS)
        && (words.mention(HABITS)
            || is_said(&object) && (!object.start_with(ONE_OCCASION) || object.start_with(List("in a, at a"))))
}
