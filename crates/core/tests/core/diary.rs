//! The health diary's file, and its tools' figures.

use serde_json::json;
use twofold_core::worlds::{DiaryError, Setting};

use super::worlds::{act, world};

/// From a Friday to a Monday.
const CLEAN: &str = "date,sleep,steps,heart rate\n2026-05-29,6,8000,70\n2026-05-30,7.5,12000,\n2026-05-31,9,4000,61\n2026-06-01,6.5,10000,68\n";

fn read(text: &str) -> Result<Setting, DiaryError> {
    let mut setting: Setting = serde_json::from_value(json!({ "kind": "diary" })).unwrap();
    setting.read_diary(text).map(|()| setting)
}

#[test]
fn a_file_as_people_save_it_gives_the_same_days() {
    for text in [
        "\u{feff}My diary\r\n\r\nDatum (Date);Sleep (h);Steps;Resting HR\r\n29.05.2026;6;8.000;70\r\n30.05.2026;7,5;12.000;n/a\r\n\r\n31.05.2026;9;4.000;61\r\n01.06.2026;6,5;10.000;68",
        "date,sleep (hr:min),steps,HR\n2026-05-29,6:00,8000,70\n2026-05-30,7:30,12000,\n2026-05-31,9:00,4000,61\n2026-06-01,6:30,10000,68",
        "Steps,DATE,Pulse,Minutes asleep\n\"10,000\",6/1/26,68,390\n\"4,000\",5/31/26,61,540\n\"12,000\",5/30/26,NaN,450\n\"8,000\",5/29/26,70,360",
        "day\tsleep\tstep_count\theart_rate\n29 May 2026\t6:00\t8000.0\t70\n2026-05-30T08:00:00\t7:30\t12000\nMay 31, 2026\t9:00\t4000\t61\n1-Jun-2026\t6:30\t10 000\t68",
    ] {
        assert_eq!(read(text), read(CLEAN), "{text}");
    }
}

#[test]
fn a_file_that_cannot_be_read_names_the_cause() {
    let cause = |text: &str| read(text).unwrap_err().to_string();
    assert!(cause("date,steps\n01/02/2026,5\n02/02/2026,6").contains("the day or the month first"));
    assert!(cause("date,steps\n,count\n2026-01-01,5").contains("no date"));
    assert!(cause("date,steps\nsoon,5").contains("“soon” is no date"));
    assert!(cause("date,sleep\n2026-01-01,420").contains("“420”, on 2026-01-01, is no figure for sleep in hours"));
    assert!(cause("date,steps\n2026-01-01,5\n2026-01-01,6").contains("two rows"));
    assert_eq!([read("a,b\n1,2"), read("date,steps\n")], [Err(DiaryError::NoHeader), Err(DiaryError::Empty)]);
    assert_eq!(read(&format!("date,steps\n{}", "2026-01-01,5\n".repeat(4000))), Err(DiaryError::TooLong));
}

#[test]
fn each_tool_gives_the_figure_that_the_readings_do() {
    for (call, figure) in [
        ("measure[sleep]|period[all days]|tool[average]", "7.2 hours, from 4 readings"),
        ("measure[heart rate]|period[May]|tool[average]", "65.5 beats a minute, from 2 readings"),
        ("measure[steps]|period[weekends]|tool[total]", "16000 steps"),
        ("measure[steps]|period[weekdays]|tool[highest]", "10000 steps, on Monday 1 June 2026"),
        ("measure[sleep]|period[last 3 days]|tool[lowest]", "6.5 hours"),
        ("measure[heart rate]|period[yesterday]", "68 beats a minute"),
        ("measure[steps]|period[last 2 days]|tool[change]", "7000 steps in the last 2 days, against 10000 steps"),
        ("measure[steps]|period[all days]|tool[days above]|threshold[8,000]", "2 of 4 readings"),
        ("measure[sleep]|period[all days]|tool[days below]|threshold[6.5]", "1 of 4 readings"),
        ("measure[sleep]|period[all days]|tool[link]|other[heart rate]", "is -1.00"),
        ("measure[sleep]|period[last 7 days]|tool[change]", "too few readings"),
    ] {
        let mut diary = world(json!(read(CLEAN).unwrap()), "?");
        let answer = act(&mut diary, &Vec::from_iter(call.split('|')));
        assert!(answer.contains(figure) && diary.turn().is_none() && diary.draw().chart.is_some(), "{answer}");
    }
}

#[test]
fn a_number_may_be_both_the_period_and_the_threshold() {
    let can_count = |task: &str| {
        let mut diary = world(json!({ "kind": "diary" }), task);
        act(&mut diary, &["measure[sleep]", "period[last 7 days]"]);
        diary.decision(false).unwrap().offers.iter().any(|offer| offer.action == "tool[days below]")
    };
    assert!(can_count("How many of the last 7 days were under 7 hours?") && !can_count("Worst of the last 7 days?"));
}

#[test]
fn success_needs_the_right_tool_and_the_right_figure() {
    let score = |period: &str, tool: &str| {
        let goal = json!({ "tool": "total", "measure": "steps", "period": "last 7 days" });
        let mut diary = world(json!({ "kind": "diary", "goal": goal }), "?");
        act(&mut diary, &["measure[steps]", &format!("period[{period}]"), &format!("tool[{tool}]")]);
        diary.outcome().unwrap().score
    };
    assert_eq!(
        [score("last 7 days", "total"), score("May", "total"), score("last 7 days", "average")],
        [1.0, 0.5, 0.0]
    );
}
