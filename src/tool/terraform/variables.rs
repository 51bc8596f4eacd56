//! Picks the variables out of arguments that were meant for Terraform. The other arguments are dropped.

/// The `-var` and `-var-file` arguments in a line of shell words, each as one word.
pub fn among(line: &str) -> Vec<String> {
    among_words(shlex::Shlex::new(line))
}

pub fn among_words(words: impl IntoIterator<Item = String>) -> Vec<String> {
    let (mut words, mut kept) = (words.into_iter(), Vec::new());
    while let Some(word) = words.next() {
        let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value)));
        if let "-var" | "--var" | "-var-file" | "--var-file" = name {
            kept.extend(value.map(str::to_owned).or_else(|| words.next()).map(|value| format!("{name}={value}")));
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    #[test]
    fn variables_stay_and_what_could_fake_a_plan_goes() {
        let line =
            r#"-target=a.b -var 'team=Site Ops' -refresh=false -var-file="my vars.tfvars" -var=quote=\" -target c.d"#;
        assert_eq!(super::among(line), ["-var=team=Site Ops", "-var-file=my vars.tfvars", "-var=quote=\""]);
    }
}
