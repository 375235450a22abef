//! Llama models small enough to make on the spot. They read a token for each byte.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    path::Path,
};

use candle_core::{
    DType, Device, Tensor,
    quantized::{GgmlDType, QTensor, gguf_file},
};
use serde_json::{Map, json};
use tempfile::TempDir;
use tenon_local::{LocalModel, Source};

use crate::support::model_with;

pub const WINDOW: usize = 8192;
/// The narrowest that Q4_K can hold.
const WIDTH: usize = 256;
const MARKERS: [&str; 2] = ["<|im_start|>", "<|im_end|>"];
const END: usize = 257;

/// One layer's matrices: the name in safetensors, the name in GGUF, and the rows.
const LAYER: [(&str, &str, usize); 7] = [
    ("self_attn.q_proj", "attn_q", WIDTH),
    ("self_attn.k_proj", "attn_k", WIDTH / 2),
    ("self_attn.v_proj", "attn_v", WIDTH / 2),
    ("self_attn.o_proj", "attn_output", WIDTH),
    ("mlp.gate_proj", "ffn_gate", WIDTH),
    ("mlp.up_proj", "ffn_up", WIDTH),
    ("mlp.down_proj", "ffn_down", WIDTH),
];

pub struct Tiny {
    tokens: Vec<String>,
    /// The name in safetensors, the name in GGUF, and the values.
    tensors: Vec<(String, String, Tensor)>,
}

impl Tiny {
    /// Writes letters without end, which depend on all of the prompt.
    pub fn babbling() -> Self {
        let mut random = fastrand::Rng::with_seed(7);
        let mut noise = move || (random.f32() - 0.5) / 2.0;
        let tokens = base_tokens();
        let embeddings = matrix(tokens.len(), |_, _| noise() / 8.0);
        let is_letter = |token: usize| (97..123).contains(&token);
        let output = matrix(
            tokens.len(),
            |token, _| if is_letter(token) { noise() } else { 0.0 },
        );
        Self::new(tokens, embeddings, output, |rows| {
            matrix(rows, |_, _| noise())
        })
    }

    /// Whatever the prompt, writes `call` after a call's opening and `answer` as an answer, a piece
    /// a token. Each token decides the next, so no two pieces may be the same.
    pub fn scripted(call: &[&str], answer: &[&[u8]]) -> Self {
        let mut tokens = base_tokens();
        let mut links = Vec::new();
        let call: Vec<_> = call.iter().map(|piece| piece.as_bytes()).collect();
        for (mut last, pieces) in [(b'"' as usize, &call[..]), (b'\n' as usize, answer)] {
            for piece in pieces {
                let spelling: String = piece.iter().map(|&byte| spell(byte)).collect();
                assert!(!tokens.contains(&spelling), "{spelling} is a token already");
                links.push((last, tokens.len()));
                last = tokens.len();
                tokens.push(spelling);
            }
        }
        // A token's state is the number of its link, and the state with no link ends the reply.
        let state = |token| {
            links
                .iter()
                .position(|link| link.0 == token)
                .unwrap_or(WIDTH - 1)
        };
        let next = |state: usize| links.get(state).map_or(END, |link| link.1);
        let embeddings = matrix(tokens.len(), |token, column| {
            f32::from(state(token) == column)
        });
        let output = matrix(tokens.len(), |token, column| {
            f32::from(next(column) == token)
        });
        Self::new(tokens, embeddings, output, |rows| matrix(rows, |_, _| 0.0))
    }

    pub fn saying_hello() -> Self {
        Self::scripted(&[], &[b"Hel", b"lo"])
    }

    fn new(
        tokens: Vec<String>,
        embeddings: Tensor,
        output: Tensor,
        mut inner: impl FnMut(usize) -> Tensor,
    ) -> Self {
        let ones = || Tensor::ones(WIDTH, DType::F32, &Device::Cpu).unwrap();
        let outer = [
            ("model.embed_tokens", "token_embd", embeddings),
            ("model.norm", "output_norm", ones()),
            ("lm_head", "output", output),
            ("model.layers.0.input_layernorm", "blk.0.attn_norm", ones()),
            (
                "model.layers.0.post_attention_layernorm",
                "blk.0.ffn_norm",
                ones(),
            ),
        ];
        let outer = outer.map(|(safe, gguf, values)| {
            (format!("{safe}.weight"), format!("{gguf}.weight"), values)
        });
        let layer = LAYER.map(|(safe, gguf, rows)| {
            (
                format!("model.layers.0.{safe}.weight"),
                format!("blk.0.{gguf}.weight"),
                inner(rows),
            )
        });
        Self {
            tokens,
            tensors: outer.into_iter().chain(layer).collect(),
        }
    }

    /// The model, in `model` under a new folder that also holds its `cache`.
    pub fn install(&self) -> (LocalModel, TempDir) {
        let folder = TempDir::new().unwrap();
        self.write_folder(&folder.path().join("model"), 1);
        (reopen(&folder), folder)
    }

    /// The files of a repository, by name.
    pub fn files(&self, shards: usize) -> BTreeMap<String, Vec<u8>> {
        let folder = TempDir::new().unwrap();
        self.write_folder(folder.path(), shards);
        let entries = fs::read_dir(&folder).unwrap().map(Result::unwrap);
        entries
            .map(|entry| {
                (
                    entry.file_name().into_string().unwrap(),
                    fs::read(entry.path()).unwrap(),
                )
            })
            .collect()
    }

    pub fn write_folder(&self, folder: &Path, shards: usize) {
        fs::create_dir_all(folder).unwrap();
        let write =
            |name, json: serde_json::Value| fs::write(folder.join(name), json.to_string()).unwrap();
        let config = json!({
            "model_type": "llama", "hidden_size": WIDTH, "intermediate_size": WIDTH,
            "num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2,
            "max_position_embeddings": WINDOW, "rms_norm_eps": 1e-5,
        });
        write("config.json", config);
        write("tokenizer.json", self.tokenizer());
        let mut index = Map::new();
        for (number, part) in self
            .tensors
            .chunks(self.tensors.len().div_ceil(shards))
            .enumerate()
        {
            let file = match shards {
                1 => "model.safetensors".to_owned(),
                _ => format!("model-{number}.safetensors"),
            };
            index.extend(part.iter().map(|(name, ..)| (name.clone(), json!(file))));
            let part: HashMap<_, _> = part
                .iter()
                .map(|(name, _, values)| (name, values.to_dtype(DType::BF16).unwrap()))
                .collect();
            candle_core::safetensors::save(&part, folder.join(file)).unwrap();
        }
        if shards > 1 {
            write("model.safetensors.index.json", json!({"weight_map": index}));
        }
    }

    pub fn tokenizer(&self) -> serde_json::Value {
        let vocabulary: Map<_, _> = self
            .tokens
            .iter()
            .cloned()
            .zip((0..).map(|id| json!(id)))
            .collect();
        let markers = MARKERS.map(|marker| {
            json!({
                "id": vocabulary[marker], "content": marker, "special": true,
                "single_word": false, "lstrip": false, "rstrip": false, "normalized": false,
            })
        });
        let bytes = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": false});
        json!({
            "added_tokens": markers, "pre_tokenizer": bytes, "decoder": bytes,
            "model": {"type": "BPE", "vocab": vocabulary, "merges": []},
        })
    }

    /// A file laid out as llama.cpp's converter does it, with `changes` to its metadata.
    pub fn write_gguf(&self, path: &Path, dtype: GgmlDType, changes: &[(&str, &str)]) {
        use gguf_file::Value::{Array, String, U32};
        let text = |text: &str| String(text.to_owned());
        let mut metadata = BTreeMap::from([
            ("general.architecture", text("llama")),
            ("llama.context_length", U32(WINDOW as u32)),
            ("llama.embedding_length", U32(WIDTH as u32)),
            ("llama.block_count", U32(1)),
            ("llama.attention.head_count", U32(4)),
            ("llama.attention.head_count_kv", U32(2)),
            ("tokenizer.ggml.model", text("gpt2")),
            ("tokenizer.ggml.pre", text("smollm")),
            (
                "tokenizer.ggml.tokens",
                Array(self.tokens.iter().cloned().map(String).collect()),
            ),
            ("tokenizer.ggml.merges", Array(Vec::new())),
        ]);
        metadata.extend(changes.iter().map(|(key, value)| (*key, text(value))));
        let metadata: Vec<_> = metadata.iter().map(|(key, value)| (*key, value)).collect();
        let stored = |values: &Tensor| {
            let dtype = if values.rank() == 2 {
                dtype
            } else {
                GgmlDType::F32
            };
            QTensor::quantize(values, dtype).unwrap()
        };
        let tensors: Vec<_> = self
            .tensors
            .iter()
            .map(|(_, name, values)| (name.as_str(), stored(values)))
            .collect();
        let tensors: Vec<_> = tensors
            .iter()
            .map(|(name, values)| (*name, values))
            .collect();
        gguf_file::write(&mut File::create(path).unwrap(), &metadata, &tensors).unwrap();
    }
}

/// An installed model, as a new process would find it.
pub fn reopen(folder: &TempDir) -> LocalModel {
    let folder = folder.path();
    model_with(
        Source::path(folder.join("model")),
        &folder.join("cache"),
        &[],
    )
}

fn matrix(rows: usize, mut value: impl FnMut(usize, usize) -> f32) -> Tensor {
    let values = (0..rows * WIDTH).map(|at| value(at / WIDTH, at % WIDTH));
    Tensor::from_vec(values.collect(), (rows, WIDTH), &Device::Cpu).unwrap()
}

fn base_tokens() -> Vec<String> {
    let bytes = (0..=255).map(|byte| spell(byte).to_string());
    bytes.chain(MARKERS.map(str::to_owned)).collect()
}

/// A byte, as byte-level vocabularies write it.
fn spell(byte: u8) -> char {
    let is_visible = |byte: &u8| matches!(byte, 33..=126 | 161..=172 | 174..);
    if is_visible(&byte) {
        return byte.into();
    }
    char::from_u32(256 + (0..byte).filter(|byte| !is_visible(byte)).count() as u32).unwrap()
}
