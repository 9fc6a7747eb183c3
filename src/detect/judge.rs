//! The judge: one cause, one finding. It knows no kind of fault. Each detector says what its signals explain.

use super::{Budget, Case, Detector, EpisodeKey, Signal};
use crate::model::Skipped;

/// A signal from an earlier stage, which this stage's signals may explain.
pub struct Earlier<'a> {
    pub signal: &'a Signal,
    /// Its episode was open before this load, so nothing in this load is its cause.
    pub is_open: bool,
}

#[derive(Debug, Default)]
pub struct Ruling {
    /// The signals that stand, in the order of their detectors.
    pub signals: Vec<Signal>,
    /// For each earlier signal, whether it still stands.
    pub earlier_stand: Vec<bool>,
    pub skipped: Vec<Skipped>,
    pub undecided: Vec<EpisodeKey>,
    /// Some fault touches every cell.
    pub is_sweeping: bool,
}

/// Hears the detectors, and holds their signals to the budget. Then, in the detectors' order, each signal that still stands drops those that it
/// explains. Last, a signal drops out if it is only a symptom of one that stands before it.
pub fn judge<'d, Subject: 'd>(
    detectors: impl IntoIterator<Item = &'d dyn Detector<Subject>>,
    subject: &Subject,
    earlier: &[Earlier<'_>],
    budget: Budget,
) -> Ruling {
    let (mut ruling, mut proposed, mut authors) = (Ruling::default(), Vec::new(), Vec::new());
    let mut first_sweeping: Option<usize> = None;
    for detector in detectors {
        if first_sweeping.and_then(|at| proposed.get(at)).is_some_and(|sweeping| !detector.could_stand_beside(sweeping))
        {
            continue;
        }
        let mut proposal = detector.propose(subject);
        proposal.signals = proposal.signals.into_iter().filter_map(|signal| budget.spend(signal)).collect();
        proposal.is_sweeping &= !proposal.signals.is_empty();
        if !ruling.is_sweeping {
            ruling.skipped.extend(proposal.skipped);
        }
        first_sweeping = first_sweeping.or(proposal.is_sweeping.then_some(proposed.len()));
        ruling.is_sweeping |= proposal.is_sweeping;
        ruling.undecided.extend(proposal.undecided);
        authors.extend(proposal.signals.iter().map(|_| detector));
        proposed.extend(proposal.signals);
    }

    let case = Case { subject, proposed: &proposed };
    let all: Vec<&Signal> = earlier.iter().map(|earlier| earlier.signal).chain(&proposed).collect();
    let is_open = |at: usize| earlier.get(at).is_some_and(|earlier| earlier.is_open);
    let turns = || (earlier.len()..).zip(&authors);
    let mut stands = vec![true; all.len()];
    for (at, author) in turns() {
        for other in (0..all.len()).filter(|&other| other != at && !is_open(other)) {
            if stands[at] && stands[other] && author.explains(all[at], all[other], &case) {
                stands[other] = false;
            }
        }
    }
    for (at, author) in turns() {
        if (0..at).any(|other| stands[other] && author.is_symptom_of(all[at], all[other], subject)) {
            stands[at] = false;
        }
    }

    let proposed_stand = stands.split_off(earlier.len());
    let signals = proposed.into_iter().zip(proposed_stand).filter_map(|(signal, stands)| stands.then_some(signal));
    Ruling { signals: signals.collect(), earlier_stand: stands, ..ruling }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        detect::{Proposal, recorded},
        model::{Claim, Kind},
    };

    struct Fake {
        claims: Claim,
        explains: &'static [Kind],
        is_symptom: bool,
    }

    fn signal(claim: &Claim) -> Signal {
        Signal::of_load(claim.clone(), recorded::Evidence::Purged)
    }

    impl Detector<()> for Fake {
        fn propose(&self, (): &()) -> Proposal {
            Proposal::of([signal(&self.claims)])
        }

        fn explains(&self, _: &Signal, other: &Signal, _: &Case<'_, ()>) -> bool {
            self.explains.contains(&other.kind())
        }

        fn is_symptom_of(&self, _: &Signal, _: &Signal, (): &()) -> bool {
            self.is_symptom
        }
    }

    fn cause(claims: Claim, explains: &'static [Kind]) -> Fake {
        Fake { claims, explains, is_symptom: false }
    }

    fn ruling(fakes: &[Fake], earlier: &[Earlier<'_>]) -> (Vec<Kind>, Vec<bool>) {
        let ruling = judge(fakes.iter().map(|fake| fake as &dyn Detector<()>), &(), earlier, Budget::OF_LOAD);
        (ruling.signals.iter().map(Signal::kind).collect(), ruling.earlier_stand)
    }

    #[test]
    fn a_signal_that_is_explained_explains_nothing() {
        let fakes = [
            cause(Claim::Resent, &[Kind::Duplicates]),
            cause(Claim::Duplicates, &[Kind::Resent, Kind::Late]),
            cause(Claim::Late, &[]),
        ];
        assert_eq!(ruling(&fakes, &[]).0, [Kind::Resent, Kind::Late]);
    }

    #[test]
    fn a_symptom_stands_only_alone() {
        let symptom = || Fake { is_symptom: true, ..cause(Claim::SharesShifted, &[]) };
        assert_eq!(ruling(&[symptom()], &[]).0, [Kind::SharesShifted]);
        assert_eq!(ruling(&[cause(Claim::Resent, &[]), symptom()], &[]).0, [Kind::Resent]);
    }

    #[test]
    fn a_costly_detector_is_not_asked_after_a_fault_in_every_cell() {
        struct Sweeping;
        impl Detector<()> for Sweeping {
            fn propose(&self, (): &()) -> Proposal {
                Proposal::sweeping(Some(signal(&Claim::Resent)))
            }

            fn could_stand_beside(&self, _: &Signal) -> bool {
                false
            }
        }
        assert_eq!(judge([&Sweeping as &dyn Detector<()>, &Sweeping], &(), &[], Budget::OF_LOAD).signals.len(), 1);
    }

    #[test]
    fn an_open_episode_is_never_explained_away() {
        let shifted = signal(&Claim::SharesShifted);
        let earlier = [false, true].map(|is_open| Earlier { signal: &shifted, is_open });
        assert_eq!(ruling(&[cause(Claim::Duplicates, &[Kind::SharesShifted])], &earlier).1, [false, true]);
    }
}
