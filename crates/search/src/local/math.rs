//! All of a transformer but its large matrix products. candle would run these steps on a pool that spans
//! every core; here they stay on the calling thread, in loops that the compiler turns into SIMD.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use crate::vectors::dot;

const LANES: usize = 16;

pub(super) fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

pub(super) fn transpose(matrix: &[f32], columns: usize) -> Vec<f32> {
    (0..columns).flat_map(|column| matrix[column..].iter().step_by(columns).copied()).collect()
}

pub(super) fn layer_norm(row: &mut [f32], weight: &[f32], bias: &[f32], epsilon: f32) {
    let mean = row.iter().sum::<f32>() / row.len() as f32;
    row.iter_mut().for_each(|value| *value -= mean);
    let scale = (dot(row, row) / row.len() as f32 + epsilon).sqrt().recip();
    for ((value, weight), bias) in row.iter_mut().zip(weight).zip(bias) {
        *value = *value * scale * weight + bias;
    }
}

/// The error function is formula 7.1.26 of Abramowitz and Stegun.
pub(super) fn gelu(values: &mut [f32]) {
    for value in values {
        let x = value.abs() * FRAC_1_SQRT_2;
        let t = 1.0 / (1.0 + 0.327_591_1 * x);
        let series = t
            * (0.254_829_6 + t * (-0.284_496_72 + t * (1.421_413_8 + t * (-1.453_152_1 + t * 1.061_405_4))));
        *value = 0.5 * (*value + value.abs() * (1.0 - series * exp_of_negative(-x * x)));
    }
}

/// Self-attention within one text. A row of `projected` is a token's query, key and value.
pub(super) fn attend(projected: &[f32], width: usize, heads: usize, output: &mut [f32]) {
    let (tokens, head_width) = (output.len() / width, width / heads);
    let scale = (head_width as f32).sqrt().recip();
    let padded = tokens.next_multiple_of(LANES);
    let (mut keys, mut shares) = (vec![0.0; head_width * padded], vec![0.0; padded]);
    for head in (0..width).step_by(head_width) {
        for (token, row) in projected.chunks_exact(3 * width).enumerate() {
            for (dimension, key) in row[width + head..][..head_width].iter().enumerate() {
                keys[dimension * padded + token] = key * scale;
            }
        }
        for (row, output) in projected.chunks_exact(3 * width).zip(output.chunks_exact_mut(width)) {
            mix_rows(&row[head..][..head_width], &keys, padded, &mut shares);
            softmax(&mut shares[..tokens]);
            mix_rows(
                &shares[..tokens],
                &projected[2 * width + head..],
                3 * width,
                &mut output[head..][..head_width],
            );
        }
    }
}

/// The weighted sum of rows that start `stride` apart.
fn mix_rows(weights: &[f32], rows: &[f32], stride: usize, output: &mut [f32]) {
    let (blocks, rest) = output.as_chunks_mut::<LANES>();
    for (block, start) in blocks.iter_mut().zip((0..).step_by(LANES)) {
        let mut sums = [0.0; LANES];
        for (row, weight) in weights.iter().enumerate() {
            let values = &rows[row * stride + start..][..LANES];
            for lane in 0..LANES {
                sums[lane] += weight * values[lane];
            }
        }
        *block = sums;
    }
    for (sum, column) in rest.iter_mut().zip(blocks.len() * LANES..) {
        *sum = weights.iter().enumerate().map(|(row, weight)| weight * rows[row * stride + column]).sum();
    }
}

fn softmax(values: &mut [f32]) {
    let most = values.iter().copied().fold(f32::MIN, f32::max);
    values.iter_mut().for_each(|value| *value = exp_of_negative(*value - most));
    let scale = values.iter().sum::<f32>().recip();
    values.iter_mut().for_each(|value| *value *= scale);
}

/// `exp`, to a few parts in a million. The library's is a call, which keeps a loop from becoming SIMD.
#[inline(always)]
fn exp_of_negative(x: f32) -> f32 {
    // Adding this leaves the nearest integer in a float's lowest bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // Smaller results would lead to subnormal numbers, which are slow.
    let x = x.max(-40.0);
    let rounded = x * LOG2_E + ROUNDER;
    let r = x - (rounded - ROUNDER) * LN_2;
    let power_of_two = f32::from_bits(rounded.to_bits().wrapping_add(127) << 23);
    power_of_two * (1.0 + r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0))))))
}
