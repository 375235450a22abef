//! Picking the next token from the model's scores.

use candle_core::Tensor;
use candle_nn::ops::softmax_last_dim;

use crate::error::{Error, Result};

/// How the next token is picked.
#[derive(Clone, Copy)]
pub(crate) struct Sampling {
    temperature: f64,
    top_p: f64,
}

impl Sampling {
    /// Always the likeliest token.
    pub(crate) const GREEDY: Self = Self {
        temperature: 0.0,
        top_p: 1.0,
    };

    pub(crate) fn new(temperature: Option<f64>, top_p: Option<f64>) -> Result<Self> {
        let temperature = temperature.unwrap_or(Self::GREEDY.temperature);
        let top_p = top_p.unwrap_or(Self::GREEDY.top_p);
        if !(0.0..f64::INFINITY).contains(&temperature) || !(0.0..=1.0).contains(&top_p) {
            return Err(Error::BadRequest(format!(
                "temperature must be 0 or more and top_p between 0 and 1, but they are {temperature} and {top_p}"
            )));
        }
        Ok(Self { temperature, top_p })
    }

    pub(super) fn pick(self, logits: &Tensor) -> Result<u32> {
        if self.temperature < 1e-4 {
            return Ok(logits.argmax(0)?.to_scalar()?);
        }
        let chances = softmax_last_dim(&(logits / self.temperature)?)?;
        let (chances, tokens) = chances.sort_last_dim(false)?;
        let chances: Vec<f32> = chances.to_vec1()?;
        let reaching = |mut mass: f32| {
            let index = chances.iter().position(|chance| {
                mass -= chance;
                mass <= 0.0
            });
            // Rounding can leave the sum just short of 1.
            index.unwrap_or(chances.len() - 1)
        };
        let nucleus: f32 = chances[..=reaching(self.top_p as f32)].iter().sum();
        Ok(tokens
            .get(reaching(fastrand::f32() * nucleus))?
            .to_scalar()?)
    }
}
