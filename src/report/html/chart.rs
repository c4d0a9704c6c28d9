//! A session's activity as stacked bars.

use crate::report::Activity;
use crate::report::clock::Clock;

/// In the drawing's own units, of which a bin is 10 wide.
pub const HEIGHT: u64 = 100;
/// One denial among thousands of calls must still be seen.
const LEAST_HEIGHT: u64 = 8;

pub struct Bar {
    pub verdict: &'static str,
    pub x: usize,
    pub y: u64,
    pub height: u64,
    pub title: String,
}

pub fn bars(activity: &Activity) -> Vec<Bar> {
    let most = activity.bins.iter().map(|bin| bin.total()).max().unwrap_or(0).max(1);
    let mut bars = Vec::new();
    for (index, bin) in activity.bins.iter().enumerate() {
        let mut y = HEIGHT;
        let stack = [("allowed", bin.allowed), ("held", bin.held), ("denied", bin.denied)];
        for (verdict, calls) in stack.into_iter().filter(|(_, calls)| *calls > 0) {
            let height = (calls * (HEIGHT - 2 * LEAST_HEIGHT) / most).max(LEAST_HEIGHT);
            let title = format!("{}: {calls} {verdict}", Clock::DATED.time(activity.time_of(index)));
            y = y.saturating_sub(height);
            bars.push(Bar { verdict, x: index * 10, y, height, title });
        }
    }
    bars
}
