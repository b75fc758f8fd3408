//! The fast CPU operations against the plain ones, on networks of random and awkward shapes.

use std::collections::HashMap;

use burn::tensor::{Device, FloatDType, Tensor};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use temario_shared::classifier::largest_difference;
use temario_shared::network::cpu::Int8Matrix;
use temario_shared::network::{Config, Linear, Matrix, Network, Ops, Packed, Padded, Pooling, look_up, matrix};
use temario_shared::quantization::QuantizedMatrix;

fn noise(random: &mut ChaCha8Rng, shape: [usize; 2]) -> Tensor<2> {
    matrix((0..shape[0] * shape[1]).map(|_| random.random_range(-0.5..0.5)).collect(), shape, &Device::flex())
}

fn values(tensor: Tensor<2>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

#[test]
fn packed_and_padded_batches_give_the_same_logits_and_gradients() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for case in 0..12 {
        let heads = random.random_range(1..4);
        let config = Config {
            vocabulary: 20,
            positions: 150,
            width: heads * random.random_range(3..40),
            intermediate: random.random_range(1..70),
            layers: 2,
            heads,
            layer_norm_epsilon: 1e-5,
            pooling: [Pooling::MeanMax, Pooling::First][case % 2],
            subjects: random.random_range(1..5),
        };
        let lengths = [1, random.random_range(2..40), random.random_range(40..150)];
        let texts = lengths.map(|length| (0..length).map(|_| random.random_range(0..20)).collect());
        let weights: Vec<_> = config.parameters().iter().map(|parameter| noise(&mut random, parameter.shape)).collect();

        let run = |ops: &dyn Ops| {
            let leaves: Vec<_> = weights.iter().map(|weight| weight.clone().autodiff().require_grad()).collect();
            let named = config
                .parameters()
                .into_iter()
                .zip(&leaves)
                .map(|(parameter, leaf)| (parameter.name, Matrix::Float(leaf.clone())));
            let logits = Network::new(&config, named.collect::<HashMap<_, _>>())
                .logits(ops, look_up(leaves[0].clone(), ops.ids()));
            let gradients = logits.clone().sin().sum().backward();
            leaves.iter().map(|leaf| leaf.grad(&gradients).unwrap()).chain([logits]).map(values).collect::<Vec<_>>()
        };
        let plain = run(&Padded::new(&texts, &Device::flex()));
        for (index, (fast, plain)) in run(&Packed::new(&texts)).iter().zip(plain).enumerate() {
            let size = plain.iter().fold(1f32, |size, value| size.max(value.abs()));
            assert!(largest_difference(fast, &plain) < 1e-4 * size, "tensor {index} of {config:?}");
        }
    }
}

#[test]
fn the_integer_layer_is_within_its_rounding_of_the_float_one() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    for case in 0..40 {
        let [tokens, inputs, outputs] = [20, 1200, 70].map(|most| random.random_range(1..most));
        let weight = QuantizedMatrix::new(&values(noise(&mut random, [outputs, inputs])), inputs);
        // All-positive, all-negative and all-zero rows stretch the zero point.
        let [scale, shift] = [[1.0, 0.0], [1.0, 0.5], [1.0, -0.5], [0.0, 0.0]][case % 4];
        let (input, bias) = (noise(&mut random, [tokens, inputs]) * scale + shift, noise(&mut random, [1, outputs]));
        let run = |weight| values(Packed::new(&[]).linear(input.clone(), &Linear { weight, bias: bias.clone() }));
        let float = run(Matrix::Float(matrix(weight.dequantize(), [outputs, inputs], &Device::flex())));
        // Each input is off by at most half a step of 1/254; the errors add like a random walk.
        let bound = 1e-6 + scale * (inputs as f32).sqrt() / 254.0 / 2.0;
        assert!(largest_difference(&run(Matrix::CpuInt8(Int8Matrix::new(&weight))), &float) < bound, "case {case}");
    }
}

/// On a CPU without bf16, this checks that asking for it gives f32.
#[test]
fn the_bf16_layer_differs_from_the_f32_one_only_by_rounding_its_inputs() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    let rounded = |tensor: &Tensor<2>| {
        let precision = if Packed::has_bf16() { FloatDType::BF16 } else { FloatDType::F32 };
        tensor.clone().cast(precision).cast(FloatDType::F32)
    };
    for case in 0..40 {
        let [tokens, inputs, outputs] = [(); 3].map(|()| random.random_range(1..[4, 60, 500, 500][case % 4]));
        let [input, weight, gradient, bias] = [[tokens, inputs], [outputs, inputs], [tokens, outputs], [1, outputs]]
            .map(|shape| noise(&mut random, shape));
        let run = |ops: Packed, [input, weight, gradient]: [Tensor<2>; 3]| {
            let [input, weight] = [input, weight].map(|tensor| tensor.autodiff().require_grad());
            let output =
                ops.linear(input.clone(), &Linear { weight: Matrix::Float(weight.clone()), bias: bias.clone() });
            let gradients = (output.clone() * gradient).sum().backward();
            [output, input.grad(&gradients).unwrap(), weight.grad(&gradients).unwrap()].map(values).concat()
        };
        let expected = run(Packed::new(&[]), [&input, &weight, &gradient].map(rounded));
        let found = run(Packed::new(&[]).in_bf16(), [input, weight, gradient]);
        assert!(largest_difference(&found, &expected) < 2e-5, "{tokens} x {inputs} x {outputs}");
    }
}
