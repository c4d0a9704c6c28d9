//! How well stated confidence matched what happened.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A class with fewer samples is never flagged.
pub const MIN_SAMPLES: u64 = 5;
/// A gap or a calibration error of this much flags a class.
pub const TOLERANCE: f64 = 0.1;
const BINS: usize = 10;

/// A confidence that an action was taken on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stated {
    pub class: String,
    pub confidence: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub sample_count: u64,
    /// None if there are no samples.
    pub overall: Option<Metrics>,
    pub classes: BTreeMap<String, Metrics>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Metrics {
    pub n: u64,
    pub mean_confidence: f64,
    pub empirical_accuracy: f64,
    /// The mean of (confidence − outcome)².
    pub brier_score: f64,
    /// The expected calibration error: each bin's gap, weighed by its share of the samples.
    pub ece: f64,
    /// Mean confidence less accuracy. Above 0 is overconfident.
    pub calibration_gap: f64,
    pub enough_samples: bool,
    pub flagged: bool,
    /// Those of the ten that have a sample.
    pub reliability_bins: Vec<Bin>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bin {
    /// The lowest confidence that falls in it.
    pub from: f64,
    pub n: u64,
    pub mean_confidence: f64,
    pub empirical_accuracy: f64,
}

/// Running sums, by class.
#[derive(Default)]
pub struct Samples {
    overall: Sums,
    classes: BTreeMap<String, Sums>,
}

#[derive(Default)]
struct Sums {
    squared_error: f64,
    bins: [BinSums; BINS],
}

#[derive(Clone, Copy, Default)]
struct BinSums {
    n: u64,
    confidence: f64,
    successes: f64,
}

impl Samples {
    pub fn add(&mut self, stated: Stated, succeeded: bool) {
        self.overall.add(stated.confidence, succeeded);
        self.classes.entry(stated.class).or_default().add(stated.confidence, succeeded);
    }

    pub fn calibration(&self) -> Calibration {
        let overall = self.overall.metrics();
        let classes = self.classes.iter().filter_map(|(class, sums)| Some((class.clone(), sums.metrics()?)));
        Calibration {
            sample_count: overall.as_ref().map_or(0, |all| all.n),
            overall,
            classes: classes.collect(),
        }
    }
}

impl Sums {
    fn add(&mut self, confidence: f64, succeeded: bool) {
        let outcome = f64::from(u8::from(succeeded));
        self.squared_error += (confidence - outcome).powi(2);
        if let Some(bin) = self.bins.get_mut(((confidence * BINS as f64) as usize).min(BINS - 1)) {
            *bin = BinSums {
                n: bin.n + 1,
                confidence: bin.confidence + confidence,
                successes: bin.successes + outcome,
            };
        }
    }

    fn metrics(&self) -> Option<Metrics> {
        let n = Some(self.bins.iter().map(|bin| bin.n).sum::<u64>()).filter(|n| *n > 0)?;
        let mean = |of: fn(&BinSums) -> f64| self.bins.iter().map(of).sum::<f64>() / n as f64;
        let (mean_confidence, empirical_accuracy) = (mean(|bin| bin.confidence), mean(|bin| bin.successes));
        let ece = mean(|bin| (bin.confidence - bin.successes).abs());
        let used = self.bins.iter().enumerate().filter(|(_, bin)| bin.n > 0).map(|(at, bin)| Bin {
            from: at as f64 / BINS as f64,
            n: bin.n,
            mean_confidence: bin.confidence / bin.n as f64,
            empirical_accuracy: bin.successes / bin.n as f64,
        });
        Some(Metrics {
            n,
            mean_confidence,
            empirical_accuracy,
            brier_score: self.squared_error / n as f64,
            ece,
            calibration_gap: mean_confidence - empirical_accuracy,
            enough_samples: n >= MIN_SAMPLES,
            // The error is never less than the gap. Sums of tenths fall a hair short of the tolerance.
            flagged: n >= MIN_SAMPLES && ece >= TOLERANCE - 1e-9,
            reliability_bins: used.collect(),
        })
    }
}

impl Calibration {
    /// The flagged classes that promised more than they kept. Modesty tightens nothing.
    pub fn overconfident(&self) -> impl Iterator<Item = &str> {
        let classes =
            self.classes.iter().filter(|(_, metrics)| metrics.flagged && metrics.calibration_gap > 0.0);
        classes.map(|(class, _)| class.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: &[(f64, bool)]) -> Calibration {
        let mut sums = Samples::default();
        samples
            .iter()
            .for_each(|&(confidence, outcome)| sums.add(Stated { class: "c".into(), confidence }, outcome));
        sums.calibration()
    }

    /// Brier: (0.01 + 0.81 + 0.81 + 0.49 + 0.09 + 0) / 6. ECE: (|3.7 − 2| + |0.6 − 1|) / 6.
    #[test]
    fn the_sums_match_those_worked_on_paper() {
        let all = of(&[(0.9, true), (0.9, false), (0.9, false), (0.3, true), (0.3, false), (1.0, true)]);
        let metrics = &all.classes["c"];
        let found = [metrics.brier_score, metrics.ece, metrics.calibration_gap];
        for (found, worked) in found.into_iter().zip([2.21 / 6.0, 2.1 / 6.0, 1.3 / 6.0]) {
            assert!((found - worked).abs() < 1e-12, "{found} is not {worked}");
        }
        assert_eq!(
            metrics.reliability_bins.iter().map(|bin| (bin.from, bin.n)).collect::<Vec<_>>(),
            [(0.3, 2), (0.9, 4)]
        );
        assert_eq!(all.overconfident().collect::<Vec<_>>(), ["c"]);
    }

    #[test]
    fn too_few_samples_good_ones_and_modest_ones_tighten_nothing() {
        assert_eq!(of(&[]).overall, None);
        assert!(!of(&[(0.9, false); 4]).classes["c"].flagged);
        assert!(!of(&[(0.95, true); 5]).classes["c"].flagged);
        let modest = of(&[(0.3, true); 5]);
        assert!(modest.classes["c"].flagged && modest.overconfident().next().is_none());
    }
}
