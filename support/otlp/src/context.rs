//! A span's place in its trace, and whether that trace is kept.

/// What a span passes on to its children.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Context {
    pub trace: u128,
    pub span: u64,
    pub is_sampled: bool,
}

impl Context {
    /// Reads a W3C `traceparent`. A later version may have more fields.
    pub fn parse(header: &str) -> Option<Self> {
        let mut fields = header.split('-');
        let mut hex = |length: usize| {
            let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            let field = fields.next()?;
            let is_valid = field.len() == length && field.bytes().all(is_digit);
            u128::from_str_radix(field, 16).ok().filter(|_| is_valid)
        };
        let version = hex(2).filter(|version| *version != 0xff)?;
        let context = Self {
            trace: hex(32).filter(|id| *id != 0)?,
            span: hex(16).filter(|id| *id != 0)?.try_into().ok()?,
            is_sampled: hex(2)? & 1 == 1,
        };
        (version > 0 || fields.next().is_none()).then_some(context)
    }
}

/// `OTEL_TRACES_SAMPLER`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) struct Sampler {
    /// The share of traces that is kept.
    pub ratio: f64,
    /// A trace that began elsewhere was decided on there.
    pub follows_parent: bool,
}

impl Sampler {
    /// The context of a new span.
    pub fn below(self, parent: Option<Context>) -> Context {
        let trace = parent.map_or_else(|| fastrand::u128(1..), |parent| parent.trace);
        // The W3C has the last 56 bits of an id be random.
        const RANDOM: u128 = 1 << 56;
        let by_ratio = self.ratio >= 1.0 || ((trace % RANDOM) as f64) < self.ratio * RANDOM as f64;
        let deciding = parent.filter(|_| self.follows_parent);
        Context {
            trace,
            span: fastrand::u64(1..),
            is_sampled: deciding.map_or(by_ratio, |parent| parent.is_sampled),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
    const SPAN: &str = "00f067aa0ba902b7";

    #[test]
    fn only_a_well_formed_traceparent_is_read() {
        let read = |header: String| Context::parse(&header).map(|it| (it.span, it.is_sampled));
        let span = 0x00f0_67aa_0ba9_02b7;
        assert_eq!(read(format!("00-{TRACE}-{SPAN}-01")), Some((span, true)));
        assert_eq!(read(format!("00-{TRACE}-{SPAN}-02")), Some((span, false)));
        assert_eq!(read(format!("01-{TRACE}-{SPAN}-01-x")), Some((span, true)));
        for wrong in [
            format!("ff-{TRACE}-{SPAN}-01"),
            format!("00-{TRACE}-{SPAN}-01-x"),
            format!("00-{TRACE}-{SPAN}"),
            format!("00-{:032}-{SPAN}-01", 0),
            format!("00-{TRACE}-{:016}-01", 0),
            format!("00-{}-{SPAN}-01", TRACE.to_uppercase()),
            format!("00-{TRACE}-+0f067aa0ba902b7-01"),
        ] {
            assert_eq!(read(wrong.clone()), None, "{wrong}");
        }
    }

    #[test]
    fn a_sampler_keeps_its_share_unless_it_follows_a_parent() {
        fastrand::seed(1);
        let sampler = |ratio, follows_parent| Sampler {
            ratio,
            follows_parent,
        };
        let kept = (0..1000).filter(|_| sampler(0.25, true).below(None).is_sampled);
        assert!((200..300).contains(&kept.count()));
        let dropped = Context::parse(&format!("00-{TRACE}-{SPAN}-00"));
        assert!(!sampler(1.0, true).below(dropped).is_sampled);
        assert!(sampler(1.0, false).below(dropped).is_sampled);
    }
}
