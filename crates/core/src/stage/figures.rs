//! A run in pictures: who has spoken to whom, and how far the choices moved.

use std::f64::consts::TAU;

use super::{Run, Source, label};
use crate::base::text::{escape, shorten};
use crate::report::{Chart, Point, Series};

const CENTRE: (f64, f64) = (150.0, 105.0);
const RADII: (f64, f64) = (105.0, 72.0);
const FACE_RADIUS: f64 = 19.0;

impl Run {
    /// Pairs of a speaker and a role that was shown its words, and whether that is happening now.
    fn routes(&self) -> Vec<(&str, String, bool)> {
        let past = self.lines.iter().map(|line| (line.role.clone(), line.saw.clone(), false));
        let mut routes = Vec::new();
        for (listener, places, is_now) in past.chain(self.cues().into_iter().map(|cue| (cue.role, cue.sees, true))) {
            for speaker in places
                .into_iter()
                .filter_map(|place| Some(self.lines.get(place)?.role.as_str()))
                .filter(|&speaker| speaker != listener)
            {
                routes.retain(|(from, to, _)| (*from, to) != (speaker, &listener));
                routes.push((speaker, listener.clone(), is_now));
            }
        }
        routes
    }

    /// As SVG, for the page's styles to colour.
    pub fn diagram(&self) -> String {
        let (cast, cues, routes) = (&self.scenario.cast, self.cues(), self.routes());
        let place = |role: &str| {
            let angle = TAU * cast.iter().position(|part| part.role == role)? as f64 / cast.len() as f64;
            Some((CENTRE.0 - RADII.0 * angle.cos(), CENTRE.1 - RADII.1 * angle.sin()))
        };
        let mut svg = String::new();
        for ((from, to), is_now) in
            routes.iter().filter_map(|(from, to, is_now)| Some((place(from).zip(place(to))?, *is_now)))
        {
            let (length, angle) = (
                (to.0 - from.0).hypot(to.1 - from.1) - 2.0 * FACE_RADIUS - 6.0,
                (to.1 - from.1).atan2(to.0 - from.0).to_degrees(),
            );
            let (class, start) = (if is_now { "route now" } else { "route" }, FACE_RADIUS + 3.0);
            svg += &format!(
                r#"<path class="{class}" transform="translate({:.0} {:.0}) rotate({angle:.0})" d="M{start} 5h{length:.0}l-7-4m7 4-7 4"/>"#,
                from.0, from.1
            );
        }
        for (part, (x, y)) in cast.iter().filter_map(|part| Some((part, place(&part.role)?))) {
            let class = if cues.iter().any(|cue| cue.role == part.role) { "actor now" } else { "actor" };
            let (speaker, name) = (self.speaker(&part.role), label(&part.role));
            let face = if self.taken.contains(&part.role) {
                "You".into()
            } else {
                crate::domain::character::face(speaker.split(' ').next().unwrap_or_default(), &name)
            };
            svg += &format!(
                r#"<g class="{class}" transform="translate({x:.0} {y:.0})"><circle r="{FACE_RADIUS}"/><text y="6" font-size="17">{}</text><text y="34" font-size="12">{}</text></g>"#,
                escape(&shorten(&face, 8)),
                escape(&shorten(&name, 16)),
            );
        }
        let spoken: Vec<_> = routes.iter().map(|(from, to, _)| format!("{from} to {to}")).collect();
        format!(
            r#"<svg viewBox="0 0 300 220" text-anchor="middle" role="img" aria-label="Who has spoken to whom: {}">{svg}</svg>"#,
            escape(&spoken.join(", "))
        )
    }

    /// Each role's probability for the plotted option, with a series for each kind of message.
    pub fn chart(&self) -> Option<Chart> {
        let plotted =
            || self.lines.iter().filter(|line| !line.plot.is_empty() && matches!(line.source, Source::Choice(_)));
        let (mut roles, mut kinds) = (Vec::new(), Vec::new());
        for line in plotted() {
            roles.extend((!roles.contains(&&line.role)).then_some(&line.role));
            kinds.extend((!kinds.contains(&&line.kind)).then_some(&line.kind));
        }
        let point = |role: &String, kind: &String| {
            let line = plotted().rfind(|line| line.role == *role && line.kind == *kind)?;
            Some(Point::exactly(line.shares.iter().find(|(option, _)| *option == line.plot)?.1))
        };
        let series = kinds.iter().map(|kind| Series {
            name: label(kind),
            points: roles.iter().map_while(|role| point(role, kind)).collect(),
        });
        let title = format!("Probability of “{}”", shorten(&plotted().next()?.plot, 30));
        Some(Chart::new(
            &title,
            "Probability",
            [0.0, 1.0],
            roles.iter().map(|role| label(role)).collect(),
            series.collect(),
        ))
    }
}
