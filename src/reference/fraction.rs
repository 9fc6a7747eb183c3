//! A threshold on a share of a count. It is compared in whole numbers, so rounding never decides a tie.

/// So many in so many: `Fraction(9, 10)` is nine in ten.
#[derive(Clone, Copy, Debug)]
pub struct Fraction(pub usize, pub usize);

impl Fraction {
    /// Whether `part` is at least this fraction of `whole`.
    pub fn is_reached(self, part: usize, whole: usize) -> bool {
        part * self.1 >= whole * self.0
    }

    /// Whether `part` is more than this fraction of `whole`.
    pub fn is_exceeded(self, part: usize, whole: usize) -> bool {
        part * self.1 > whole * self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tie_reaches_a_fraction_and_does_not_exceed_it() {
        let outcomes =
            [26, 27, 28].map(|part| (Fraction(9, 10).is_reached(part, 30), Fraction(9, 10).is_exceeded(part, 30)));
        assert_eq!(outcomes, [(false, false), (true, false), (true, true)]);
    }
}
