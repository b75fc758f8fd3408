//! The model file. docs/formats.md gives its layout.

use super::{Header, Model, SeenTexts, Weight};
use crate::container::{Cursor, FileError, Format, Problem, corrupt};
use crate::decision::Decision;
use crate::gate::Gate;
use crate::network::Parameter;
use crate::ngrams::SparseLayer;
use crate::quantization::QuantizedMatrix;

const FORMAT: Format = Format { name: "model file", magic: b"TEMARIO\0", version: 1 };

impl Model {
    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.write(|body| {
            body.json(&self.header);
            body.text(&self.tokenizer);
            body.section(&self.training_texts.0);
            self.ngrams.write(body);
            self.gate.write(body);
            for weight in &self.weights {
                match weight {
                    Weight::Half(values) => body.numbers(values),
                    Weight::Quantized(matrix) => {
                        body.numbers(&matrix.row_scales);
                        body.numbers(&matrix.blocks);
                    }
                }
            }
        })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        FORMAT.read(bytes, |body| {
            let header: Header = body.json()?;
            let tokenizer = body.text()?;
            let training_texts = SeenTexts(body.section()?.to_vec());
            let (ngrams, gate) = (SparseLayer::read(body)?, Gate::read(body)?);
            check(&header, &ngrams)?;
            let parameters = header.network.parameters();
            let weights = parameters.iter().map(|parameter| read_weight(body, parameter)).collect::<Result<_, _>>()?;
            Ok(Self { header, tokenizer, weights, ngrams, gate, training_texts })
        })
    }
}

fn read_weight(body: &mut Cursor, parameter: &Parameter) -> Result<Weight, Problem> {
    if !parameter.is_quantized() {
        return body.numbers(parameter.shape).map(Weight::Half);
    }
    let [rows, columns] = parameter.shape;
    let row_scales = body.numbers([rows, 1])?;
    let blocks = body.numbers([rows, QuantizedMatrix::row_bytes(columns)])?;
    Ok(Weight::Quantized(QuantizedMatrix { columns, row_scales, blocks }))
}

/// A checksum shows that a file arrived whole, not that its maker got it right.
fn check(header: &Header, ngrams: &SparseLayer) -> Result<(), Problem> {
    let Header { network, reading, .. } = header;
    let mut per_subject = vec![header.subjects.len(), header.calibration.biases.len()];
    per_subject.extend(Some(ngrams.outputs()).filter(|&outputs| outputs > 0));
    per_subject.extend(header.probes.iter().map(|probe| probe.probabilities.len()));
    if let Decision::MultiLabel { thresholds, .. } = &header.decision {
        per_subject.push(thresholds.len());
    }
    if !network.is_sound() {
        Err(corrupt("its network has an impossible shape"))
    } else if per_subject.iter().any(|&count| count != network.subjects) {
        Err(corrupt("its parts disagree on the number of subjects"))
    } else if !(2..=network.positions).contains(&reading.max_tokens) {
        Err(corrupt("it reads more tokens than its network has positions"))
    } else {
        Ok(())
    }
}
