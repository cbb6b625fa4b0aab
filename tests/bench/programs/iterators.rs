//! iterators ROUNDS: chains of iterators and collections, nearly all of it inlined.
use std::collections::{BTreeMap, HashMap};

fn numbers(mut state: u64) -> impl Iterator<Item = u64> {
    std::iter::repeat_with(move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
        state >> 40
    })
}

fn main() {
    let rounds: u64 = std::env::args().nth(1).unwrap().parse().unwrap();
    let mut total = 0;
    for round in 0..rounds {
        let mut groups: HashMap<String, Vec<u64>> = HashMap::new();
        for n in numbers(round).filter(|n| n % 3 != 0).take(20000) {
            groups.entry(format!("{:x}", n % 2000)).or_default().push(n);
        }
        groups.values_mut().for_each(|group| group.sort_unstable());
        let spans: BTreeMap<_, u64> = groups
            .iter()
            .map(|(key, group)| (key, group.windows(2).map(|pair| pair[1] - pair[0]).sum()))
            .collect();
        total += spans.values().step_by(2).sum::<u64>();
    }
    std::process::exit((total == 0) as i32);
}
