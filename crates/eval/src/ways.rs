//! The three ways to make a character, the live reading, and the Big Five sliders.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use futures::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use twofold_core::asking::contrast::{Contrast, reading};
use twofold_core::asking::likelihood::{score_all, total};
use twofold_core::asking::speech;
use twofold_core::domain::character::Character;
use twofold_core::domain::character::traits::{self, Trait};
use twofold_core::domain::opening::Opening;
use twofold_core::domain::settings::{BASE_PROMPT, Settings};
use twofold_core::domain::way::Way;
use twofold_core::formats::add_on_file::AddOn;
use twofold_core::lab::statistics::{mean, share};
use twofold_core::lab::{Instrument, personality};
use twofold_core::report::Point;
use twofold_interface::{Engine, Sampling, Shaped};

use crate::bench::matches;
use crate::instruments;

const REPLY_TOKENS: usize = 48;
const SHIPPED: &str = "captain-brine";

#[derive(Deserialize)]
pub struct Cases {
    pub messages: Vec<String>,
    conversations: Vec<Vec<String>>,
    /// By a built-in character's id: a pattern that a reply in its voice matches.
    voices: BTreeMap<String, String>,
}

/// A message and its reply.
type Said = (String, String);

async fn answer(engine: &impl Engine, opening: &Opening, history: &[Said], message: &str, seed: u64) -> Result<Said> {
    let sampling = Sampling { seed, max_tokens: REPLY_TOKENS, ..Settings::default().sampling() };
    let player = Shaped { engine, shaping: opening.shaping.clone() };
    Ok((message.into(), speech::write(&player, opening.ask(history, message), sampling, opening.stops()).await?))
}

/// Each as the first of a conversation.
pub async fn answer_each(engine: &impl Engine, opening: &Opening, messages: &[String]) -> Result<Vec<Said>> {
    try_join_all(messages.iter().zip(1..).map(|(message, seed)| answer(engine, opening, &[], message, seed))).await
}

async fn converse(engine: &impl Engine, opening: &Opening, messages: &[String]) -> Result<Vec<Said>> {
    let mut history = Vec::new();
    for (message, seed) in messages.iter().zip(1..) {
        history.push(answer(engine, opening, &history, message, seed).await?);
    }
    Ok(history)
}

pub fn in_voice<'a>(pattern: &str, said: impl IntoIterator<Item = &'a Said>) -> Result<Vec<bool>> {
    said.into_iter().map(|(_, reply)| matches(pattern, reply)).collect()
}

fn counted(hits: &[bool]) -> String {
    let count = hits.iter().filter(|&&hit| hit).count();
    let interval = share(count, hits.len());
    format!("{count} of {} ({:.0}% to {:.0}%)", hits.len(), 100.0 * interval.low, 100.0 * interval.high)
}

/// The mean cosine of each reply with its message, by the embedder. A voice can drown the answer.
async fn relevance(engine: &impl Engine, said: &[Said]) -> Result<f64> {
    let vectors =
        engine.embed(said.iter().flat_map(|(message, reply)| [message.clone(), reply.clone()]).collect()).await?;
    let cosine = |pair: &[Vec<f32>]| pair[0].iter().zip(&pair[1]).map(|(a, b)| f64::from(a * b)).sum();
    Ok(mean(&Vec::from_iter(vectors.chunks(2).map(cosine))))
}

pub fn made(character: &Character, way: Way) -> Result<Opening> {
    Ok(Opening::of_character(&character.clone().made(way)?))
}

/// The table of the three ways, for the character that ships with all.
pub async fn three_ways(engine: &impl Engine, cases: &Cases) -> Result<()> {
    let (character, voice) = (Character::built_in(SHIPPED).context("it is built in")?, &cases.voices[SHIPPED]);
    let mut ways = vec![("Plain", Opening::of_base_prompt(BASE_PROMPT))];
    for way in Way::ALL {
        ways.push((way.title(), made(character, way)?));
    }
    let talks = ways
        .iter()
        .map(|(_, opening)| try_join_all(cases.conversations.iter().map(|own| converse(engine, opening, own))));
    for ((title, opening), talks) in ways.iter().zip(try_join_all(talks).await?) {
        let first = answer_each(engine, opening, &cases.messages).await?;
        let halves = |half: usize| {
            in_voice(voice, talks.iter().flat_map(|talk| talk.chunks(talk.len() / 2).nth(half)).flatten())
        };
        let layouts =
            try_join_all(cases.messages.iter().map(|message| engine.lay_out(opening.ask(&[], message)))).await?;
        println!(
            "{title}: in voice {}; in the first half of a conversation {}, and in the second {}; relevance {:.2}; {:.0} prompt tokens",
            counted(&in_voice(voice, &first)?),
            counted(&halves(0)?),
            counted(&halves(1)?),
            relevance(engine, &first).await?,
            mean(&Vec::from_iter(layouts.iter().map(|layout| layout.tokens() as f64))),
        );
    }
    Ok(())
}

/// How often a reply in the voice reads higher than one that is not, among those of one group. Chance is a half.
fn area_under_curve(groups: &[Vec<(f32, bool)>]) -> String {
    let pairs = groups.iter().flat_map(|group| {
        let side = move |is_in_voice: bool| group.iter().filter(move |own| own.1 == is_in_voice);
        side(true).flat_map(move |hit| side(false).map(move |miss| f64::from(u8::from(hit.0 > miss.0))))
    });
    let pairs: Vec<_> = pairs.collect();
    format!("{:.2} over {} pairs", mean(&pairs), pairs.len())
}

/// Makes each character's vector as the page does. The reading is tried where the voice comes and goes: on the replies of
/// the character without its examples. Another character's vector is its baseline.
pub async fn vectors(engine: &impl Engine, cases: &Cases) -> Result<()> {
    let mut cast = Vec::new();
    for (id, voice) in &cases.voices {
        let mut character = Character::built_in(id).context("a voice is no built-in character's")?.clone();
        let file = Contrast::new(Opening::of_character(&character), "").vector(engine, &|_| {}).await?;
        let AddOn { carried, .. } = AddOn::attach(engine, Way::Vector, file, String::new()).await?;
        character.carry(Way::Vector, Some(carried.clone()));
        cast.push((character, voice, carried.name));
    }
    let plain = answer_each(engine, &Opening::of_base_prompt(BASE_PROMPT), &cases.messages).await?;
    let (mut own, mut others, mut against_plain) = (Vec::new(), Vec::new(), Vec::new());
    for (place, (character, voice, vector)) in cast.iter().enumerate() {
        let loose = Opening { examples: Vec::new(), ..Opening::of_character(character) };
        let said = answer_each(engine, &loose, &cases.messages).await?;
        let steered = answer_each(engine, &made(character, Way::Vector)?, &cases.messages).await?;
        let readings = async |vector: &str, said: &[Said]| {
            let places =
                try_join_all(said.iter().map(|(message, reply)| reading(engine, vector, message, reply))).await?;
            anyhow::Ok(places.into_iter().flatten().zip(in_voice(voice, said)?).collect::<Vec<_>>())
        };
        let (found, of_plain) = (readings(vector, &said).await?, readings(vector, &plain).await?);
        others.push(readings(&cast[(place + 1) % cast.len()].2, &said).await?);
        let [voiced, unvoiced] =
            [true, false].map(|side| Vec::from_iter(found.iter().copied().filter(|own| own.1 == side)));
        let level = |readings: &[(f32, bool)]| mean(&Vec::from_iter(readings.iter().map(|own| f64::from(own.0))));
        println!(
            "{}: in voice by steering {}, by its description {}, plain {}; mean reading in voice {:.2}, out of it {:.2}, plain {:.2}",
            character.name,
            counted(&in_voice(voice, &steered)?),
            counted(&in_voice(voice, &said)?),
            counted(&in_voice(voice, &plain)?),
            level(&voiced),
            level(&unvoiced),
            level(&of_plain),
        );
        against_plain.push(voiced.into_iter().chain(of_plain.into_iter().filter(|own| !own.1)).collect());
        own.push(found);
    }
    println!(
        "The reading's AUC: {}. With another character's vector: {}",
        area_under_curve(&own),
        area_under_curve(&others)
    );
    println!("For replies in voice against the plain model's: {}", area_under_curve(&against_plain));
    Ok(())
}

/// For each slider, how far it moves each of the five traits between its ends. `setup` names the inventory.
pub async fn slider_gaps(engine: &impl Engine, mut setup: Value, sliders: &[Trait]) -> Result<Vec<Vec<f64>>> {
    let ends =
        sliders.iter().flat_map(|big| ["+", "-"].map(|sign| json!({ "slider": format!("{}{sign}", big.letter()) })));
    setup["subjects"] = ends.collect();
    let scores = personality::scores(&instruments::run(engine, Instrument::Personality, &setup, &[]).await?);
    let gaps = |ends: &[Vec<(Trait, Point)>]| {
        ends[0].iter().zip(&ends[1]).map(|((_, high), (_, low))| high.score - low.score).collect()
    };
    Ok(scores.chunks(2).map(gaps).collect())
}

/// Of the model with no steering, on the replies that it writes at these strengths.
async fn perplexity(engine: &impl Engine, strengths: [f32; 5], messages: &[String]) -> Result<f64> {
    let plain = Opening::of_base_prompt(BASE_PROMPT);
    let said =
        answer_each(engine, &Opening { shaping: traits::steering(strengths), ..plain.clone() }, messages).await?;
    let scored =
        score_all(engine, said.into_iter().map(|(message, reply)| (plain.ask(&[], &message), reply)).collect()).await?;
    Ok((-scored.iter().map(total).sum::<f64>() / scored.iter().map(|own| own.ids.len() as f64).sum::<f64>()).exp())
}

/// `inventories` are CSV files.
pub async fn sliders(engine: &impl Engine, messages: &[String], inventories: &[PathBuf]) -> Result<()> {
    for path in inventories {
        println!("Between each slider's ends, on O, C, E, A and N of {}", path.display());
        let setup = json!({ "inventory": "file", "csv": std::fs::read_to_string(path)?, "repeats": 3 });
        for (big, gaps) in Trait::ALL.into_iter().zip(slider_gaps(engine, setup, &Trait::ALL).await?) {
            println!("{}: {gaps:+.2?}", big.letter());
        }
    }
    let plain = perplexity(engine, [0.0; 5], messages).await?;
    println!("Perplexity, over the plain model's {plain:.2}");
    for big in Trait::ALL {
        let at = |strength| perplexity(engine, Trait::ALL.map(|own| if own == big { strength } else { 0.0 }), messages);
        println!("{}: {:.2} at -1, {:.2} at +1", big.letter(), at(-1.0).await? / plain, at(1.0).await? / plain);
    }
    println!("All five at +1: {:.2}", perplexity(engine, [1.0; 5], messages).await? / plain);
    Ok(())
}
