use candle_core::{Device, Result, Tensor};

use super::math;

/// As many outputs as the matrix kernel computes at once.
const PANEL_WIDTH: usize = 16;

/// A fully connected layer. Its weights lie in narrow panels, in the order that the kernel reads them: as
/// one wide matrix, a short query spends half its time on cache misses.
pub(super) struct Linear {
    /// By panel, input and output.
    panels: Tensor,
    bias: Vec<f32>,
}

impl Linear {
    /// `weight` has a row for each output.
    pub fn new(mut weight: Vec<f32>, bias: Vec<f32>, inputs: usize) -> Result<Self> {
        weight.resize(bias.len().next_multiple_of(PANEL_WIDTH) * inputs, 0.0);
        let panels = weight.chunks_exact(PANEL_WIDTH * inputs).flat_map(|rows| math::transpose(rows, inputs));
        let panels = Tensor::from_vec(panels.collect(), ((), inputs, PANEL_WIDTH), &Device::Cpu)?;
        Ok(Self { panels, bias })
    }

    pub fn apply(&self, rows: Vec<f32>) -> Result<Vec<f32>> {
        let (panels, inputs, _) = self.panels.dims3()?;
        let tokens = rows.len() / inputs;
        let rows = Tensor::from_vec(rows, (tokens, inputs), &Device::Cpu)?.broadcast_left(panels)?;
        let by_panel: Vec<f32> = rows.matmul(&self.panels)?.flatten_all()?.to_vec1()?;
        let (by_panel, _) = by_panel.as_chunks::<PANEL_WIDTH>();
        let mut output = self.bias.repeat(tokens);
        for (token, row) in output.chunks_exact_mut(self.bias.len()).enumerate() {
            for (panel, part) in row.chunks_mut(PANEL_WIDTH).enumerate() {
                math::add(part, &by_panel[panel * tokens + token]);
            }
        }
        Ok(output)
    }
}
