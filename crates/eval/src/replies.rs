//! Ranks ConvAI2's candidate replies by how much the context raises their likelihood.

use std::collections::HashMap;

use anyhow::Result;
use serde::Deserialize;
use twofold_core::asking::likelihood::{best, score_each, total};
use twofold_interface::{Engine, Message, Role};

const TURNS: usize = 200;
/// Of the history. Each is read three times, and the earlier ones add little.
const LAST_MESSAGES: usize = 1;

#[derive(Deserialize)]
pub struct Turn {
    dialogue: u64,
    persona: Vec<String>,
    history: Vec<String>,
    candidates: Vec<String>,
    label: usize,
}

fn prompt(persona: &[String], history: &[String]) -> Vec<Message> {
    let about = if persona.is_empty() { String::new() } else { format!(" This is you: {}", persona.join(" ")) };
    let said = history[history.len().saturating_sub(LAST_MESSAGES)..].join(" ");
    vec![Message::new(Role::System, format!("You are chatting.{about}")), Message::new(Role::User, said)]
}

/// The cosine of TF-IDF vectors, with each candidate of the file as a document.
fn overlap(turns: &[Turn]) -> impl Fn(&str, &str) -> f64 {
    let words = |text: &str| {
        text.split(|letter: char| !letter.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .map(str::to_lowercase)
            .collect::<Vec<_>>()
    };
    let documents: std::collections::HashSet<_> = turns.iter().flat_map(|turn| &turn.candidates).collect();
    let (mut frequencies, count) = (HashMap::<String, f64>::new(), documents.len() as f64);
    for word in
        documents.iter().flat_map(|document| words(document).into_iter().collect::<std::collections::HashSet<_>>())
    {
        *frequencies.entry(word).or_default() += 1.0;
    }
    move |query, candidate| {
        let [query, candidate] = [query, candidate].map(|text| {
            let mut vector = HashMap::<String, f64>::new();
            for word in words(text) {
                let weight = ((count + 1.0) / (frequencies.get(&word).unwrap_or(&0.0) + 1.0)).ln();
                *vector.entry(word).or_default() += weight;
            }
            vector
        });
        let product: f64 = candidate.iter().map(|(word, weight)| weight * query.get(word).unwrap_or(&0.0)).sum();
        product / candidate.values().map(|weight| weight * weight).sum::<f64>().sqrt().max(f64::EPSILON)
    }
}

pub async fn run(engine: &impl Engine, turns: &[Turn]) -> Result<()> {
    let (overlap, mut hits) = (overlap(turns), [0; 5]);
    for (index, turn) in turns.iter().enumerate().take(TURNS) {
        let Turn { persona, history, candidates, label, .. } = turn;
        let mut others = turns.iter().cycle().skip(index + turns.len() / 2).take(turns.len());
        let wrong = others.find(|other| other.dialogue != turn.dialogue).map_or(&[][..], |other| &other.persona);
        let without = score_each(engine, &prompt(&[], &[]), candidates).await?;
        let mut scores = Vec::new();
        for persona in [persona, &[][..], wrong] {
            let with = score_each(engine, &prompt(persona, history), candidates).await?;
            scores.push(
                with.iter().zip(&without).map(|(with, without)| total(with) - total(without)).collect::<Vec<_>>(),
            );
        }
        for persona in [persona, &[][..]] {
            let query = format!("{} {}", history.last().map_or("", String::as_str), persona.join(" "));
            scores.push(candidates.iter().map(|candidate| overlap(&query, candidate)).collect());
        }
        hits.iter_mut().zip(scores).for_each(|(hits, scores)| *hits += usize::from(best(&scores) == *label));
        eprint!("\rConvAI2: turn {} of {TURNS}, hits {hits:?}", index + 1);
    }
    let names = [
        "the right persona",
        "no persona",
        "a wrong persona",
        "word overlap with the persona",
        "word overlap without it",
    ];
    eprintln!();
    for (name, hits) in names.into_iter().zip(hits) {
        println!(
            "reply ranking, {name}: {hits} of {} (chance is 1 in {})",
            turns.len().min(TURNS),
            turns[0].candidates.len()
        );
    }
    Ok(())
}
