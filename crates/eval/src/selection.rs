//! Which files of cases and which suites `--only` asks for.

/// Today's name of a file of cases, then a released name that scripts may still ask for.
const FORMER_NAMES: [(&str, &str); 3] = [
    ("profile-paraphrased", "profile-held-out"),
    ("learning-tuning", "learning-held-out"),
    ("answers-blind", "choices"),
];

pub fn selects(only: &str, name: &str) -> bool {
    name.contains(only) || FORMER_NAMES.iter().any(|&(current, former)| current == name && former.contains(only))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_released_name_selects_the_file_that_holds_its_cases() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/cases")).unwrap();
        let mut names: Vec<_> =
            folder.map(|entry| entry.unwrap().path().file_stem().unwrap().to_str().unwrap().to_owned()).collect();
        names.sort();
        let selected = |only| names.iter().filter(|name| selects(only, name)).collect::<Vec<_>>();
        assert_eq!(selected("profile-held-out"), ["profile-paraphrased"]);
        assert_eq!(selected("learning-held-out"), ["learning-tuning"]);
        assert_eq!(selected("-new"), ["learning-new", "profile-new"]);
    }
}
