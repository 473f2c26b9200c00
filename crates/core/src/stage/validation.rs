//! Refuses a scenario that could not run or would not end, and says where the fault is.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::playing::players;
use super::scenario::{Action, Scenario, Step, VERSION};
use super::{MOST_TYPED_BYTES, PROFILE_KIND};
use crate::worlds::{Kind, World, WorldError};

const ROLES: RangeInclusive<usize> = 1..=12;
const MESSAGES: RangeInclusive<usize> = 1..=200;
const TIMES: RangeInclusive<usize> = 1..=50;
const TOKENS: RangeInclusive<usize> = 1..=400;
const OPTIONS: RangeInclusive<usize> = 2..=20;
const STEPS: RangeInclusive<usize> = 1..=50;
const MOST_NESTING: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {cause}.")]
pub struct ScenarioError {
    /// Such as `steps[1].who[0]`, counted from 0.
    pub place: String,
    pub cause: String,
}

impl ScenarioError {
    pub(super) fn at(place: &str, cause: String) -> Self {
        Self { place: place.into(), cause }
    }

    pub(super) fn in_world(error: WorldError) -> Self {
        Self::at(&format!("world.{}", error.field), error.cause)
    }

    /// With its place as a form names it: “Step 2, who” for `steps[1].who[0]`.
    pub fn in_form_words(&self) -> String {
        let words = |part: &str| {
            let (name, index) = part.trim_end_matches(']').split_once('[').unwrap_or((part, ""));
            match (name, index.parse::<usize>()) {
                ("steps", Ok(index)) => format!("step {}", index + 1),
                ("cast", Ok(index)) => format!("role {}", index + 1),
                ("goods", Ok(index)) => format!("good {}", index + 1),
                _ => name.into(),
            }
        };
        let place: Vec<_> = self.place.split('.').filter(|part| *part != "role").map(words).collect();
        format!("{}: {}.", super::label(&place.join(", ")), self.cause)
    }
}

type Checked = Result<(), ScenarioError>;

fn require(holds: bool, place: &str, cause: &str) -> Checked {
    if holds { Ok(()) } else { Err(ScenarioError::at(place, cause.into())) }
}

fn within(count: Option<usize>, range: RangeInclusive<usize>, place: &str, what: &str) -> Checked {
    require(
        count.is_some_and(|count| range.contains(&count)),
        place,
        &format!("{what}, from {} to {}", range.start(), range.end()),
    )
}

pub(super) fn task(scenario: &Scenario) -> Checked {
    let is_right = (scenario.world.is_none().into()..=MOST_TYPED_BYTES).contains(&scenario.task.trim().len());
    require(is_right, "task", &format!("a task of at most {MOST_TYPED_BYTES} bytes is needed"))
}

/// Takes out the fields that were left empty, and refuses a number that no field could hold.
pub(super) fn numbers(value: &mut Value, place: &str) -> Checked {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields
                .iter_mut()
                .try_for_each(|(name, field)| numbers(field, format!("{place}.{name}").trim_start_matches('.')))
        }
        Value::Array(items) => {
            items.iter_mut().zip(0..).try_for_each(|(item, index)| numbers(item, &format!("{place}[{index}]")))
        }
        Value::Number(number) => {
            let is_whole = number.as_u64().is_some_and(|number| u32::try_from(number).is_ok());
            require(is_whole, place, &format!("it must be a whole number from 0 to {}", u32::MAX))
        }
        _ => Ok(()),
    }
}

fn kinds(steps: &[Step]) -> Vec<&str> {
    let own = |step: &Step| (step.action == Action::Trade).then_some(PROFILE_KIND);
    steps.iter().flat_map(|step| [step.kind.as_str()].into_iter().chain(own(step)).chain(kinds(&step.steps))).collect()
}

pub(super) fn checked(scenario: Scenario) -> Result<Scenario, ScenarioError> {
    require((1..=VERSION).contains(&scenario.version), "version", "a scenario needs \"version\": 1, or 2")?;
    require(!scenario.title.trim().is_empty(), "title", "the scenario needs a title")?;
    within(Some(scenario.cast.len()), ROLES, "cast", "the cast needs roles")?;
    for (index, part) in scenario.cast.iter().enumerate() {
        let is_new = scenario.cast[..index].iter().all(|other| other.role != part.role);
        require(
            is_new && (1..=40).contains(&part.role.trim().len()),
            &format!("cast[{index}].role"),
            "each role needs a short name of its own",
        )?;
    }
    within(
        scenario.stop.as_ref().and_then(|stop| stop.messages),
        MESSAGES,
        "stop.messages",
        "the stop rule is missing: give the most messages",
    )?;
    if let Some(shop) = &scenario.shop {
        within(Some(shop.goods.len()), 1..=50, "shop.goods", "the shop needs goods")?;
        require(
            shop.goods.iter().all(|good| !good.name.trim().is_empty() && good.price > 0),
            "shop.goods",
            "each needs a name and a price",
        )?;
    }
    check_steps(&scenario, &kinds(&scenario.steps), &scenario.steps, "steps", 0)?;
    check_world(&scenario)?;
    Ok(scenario)
}

fn check_world(scenario: &Scenario) -> Checked {
    let (Some(setting), players) = (&scenario.world, players(&scenario.steps)) else { return Ok(()) };
    require(scenario.version > 1, "version", "a scenario with a world needs \"version\": 2")?;
    require(scenario.shop.is_none(), "shop", "a scenario can have a world or a shop, but not both")?;
    let (allowed, roles) = match setting.kind {
        Kind::Workshop => (1..=4, "one to four different roles"),
        Kind::Booking => (2..=2, "two roles: the desk, and then the guest"),
        _ => (1..=1, "one role"),
    };
    let are_different = players.iter().enumerate().all(|(place, role)| !players[..place].contains(role));
    let cause = format!("the first step that acts in this world needs {roles}");
    require(allowed.contains(&players.len()) && are_different, "steps", &cause)?;
    World::new(setting, &scenario.task, 0, players).map(drop).map_err(ScenarioError::in_world)
}

fn check_steps(scenario: &Scenario, kinds: &[&str], steps: &[Step], place: &str, depth: usize) -> Checked {
    within(Some(steps.len()), STEPS, place, "steps are needed")?;
    require(depth <= MOST_NESTING, place, &format!("steps can be nested {MOST_NESTING} deep"))?;
    steps
        .iter()
        .enumerate()
        .try_for_each(|(index, step)| check_step(scenario, kinds, step, &format!("{place}[{index}]"), depth))
}

fn check_step(scenario: &Scenario, kinds: &[&str], step: &Step, place: &str, depth: usize) -> Checked {
    let field = |name: &str| format!("{place}.{name}");
    let roles: Vec<_> = scenario.cast.iter().map(|part| part.role.as_str()).collect();
    let known = |name: &str, listed: &[String], known: &[&str], noun: &str| match listed
        .iter()
        .position(|item| !known.contains(&item.as_str()))
    {
        Some(index) => require(
            false,
            &format!("{place}.{name}[{index}]"),
            &format!("“{}” is an unknown {noun}", crate::base::text::shorten(&listed[index], 40)),
        ),
        None => Ok(()),
    };
    match step.action {
        Action::Repeat => within(step.times, TIMES, &field("times"), "a loop needs a bound")?,
        Action::Together => {
            let is_simple =
                |step: &Step| matches!(step.action, Action::Say | Action::Vote | Action::Rank | Action::Judge);
            require(
                step.steps.iter().all(is_simple),
                &field("steps"),
                "only speaking and choosing can be done together",
            )?;
        }
        Action::Rank => within(Some(step.options.len()), OPTIONS, &field("options"), "a ranking needs options")?,
        Action::Judge => {
            require(step.options.len() == 2, &field("options"), "a judge needs two roles to choose between")?;
            known("options", &step.options, &roles, "role")?;
        }
        Action::Trade => require(
            scenario.shop.is_some() || scenario.world.is_some(),
            place,
            "a trade needs a shop, and an act a world",
        )?,
        Action::Say | Action::Vote | Action::Recruit => {}
    }
    if matches!(step.action, Action::Repeat | Action::Together) {
        return check_steps(scenario, kinds, &step.steps, &field("steps"), depth + 1);
    }
    within(Some(step.who.len()), ROLES, &field("who"), "a step needs roles")?;
    known("who", &step.who, &roles, "role")?;
    known("to", &step.to, &roles, "role")?;
    known("sees", &step.sees, kinds, "kind of message")?;
    known("watches", &step.watches, kinds, "kind of message")?;
    require(!step.kind.trim().is_empty(), &field("kind"), "a step needs a kind for its message")?;
    within(step.tokens.or(Some(1)), TOKENS, &field("tokens"), "a turn needs tokens")
}
