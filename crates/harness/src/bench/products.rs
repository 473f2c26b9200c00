//! An ONNX graph with as many 8-bit products as SmolLM2-360M has, and nothing else. Its speed is an upper bound on what
//! ONNX Runtime Web could do with that model. The numbers before each field are those of `onnx.proto`.

pub const MODEL: &str = "smollm2-360m";
pub const WIDTH: u64 = 960;
const LAYERS: usize = 32;
const VOCABULARY: u64 = 49152;
/// There and back again: queries and output; keys and values; the three feed-forward matrices as two.
const INNER_WIDTHS: [u64; 3] = [960, 320, 3840];
const FLOAT: u64 = 1;
const INT8: u64 = 3;
const INT64: u64 = 7;

/// A message of Protocol Buffers, field by field.
#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    fn varint(mut self, mut number: u64) -> Self {
        while number >= 0x80 {
            self.0.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.0.push(number as u8);
        self
    }

    fn number(self, field: u64, number: u64) -> Self {
        self.varint(field << 3).varint(number)
    }

    fn bytes(self, field: u64, bytes: impl AsRef<[u8]>) -> Self {
        let mut message = self.varint(field << 3 | 2).varint(bytes.as_ref().len() as u64);
        message.0.extend_from_slice(bytes.as_ref());
        message
    }

    /// Adds to a graph, as do `node` and `product`.
    fn constant(self, name: &str, kind: u64, shape: &[u64], values: &[u8]) -> Self {
        let tensor = shape.iter().fold(Self::default(), |tensor, &size| tensor.number(1, size));
        self.bytes(5, tensor.number(2, kind).bytes(8, name).bytes(9, values).0)
    }

    fn node(self, domain: &str, operation: &str, inputs: &[&str], output: &str) -> Self {
        let node = inputs.iter().fold(Self::default(), |node, input| node.bytes(1, input));
        self.bytes(1, node.bytes(2, output).bytes(4, operation).bytes(7, domain).0)
    }

    fn product(self, input: &str, shape: [u64; 2], output: &str) -> Self {
        let (name, mut weights) = (format!("{output} weights"), vec![0; (shape[0] * shape[1]) as usize]);
        blake3::Hasher::new().update(name.as_bytes()).finalize_xof().fill(&mut weights);
        let inputs = [input, &name, "scale", "zero"];
        self.constant(&name, INT8, &shape, &weights).node("com.microsoft", "DynamicQuantizeMatMul", &inputs, output)
    }
}

pub fn graph() -> Vec<u8> {
    let new = Message::default;
    let mut graph = new().constant("scale", FLOAT, &[], &4e-4f32.to_le_bytes()).constant("zero", INT8, &[], &[0]);
    let mut value = String::from("input");
    for (index, &inner) in INNER_WIDTHS.repeat(LAYERS).iter().enumerate() {
        let [middle, end] = ["middle", "end"].map(|part| format!("{part} {index}"));
        graph = graph.product(&value, [WIDTH, inner], &middle).product(&middle, [inner, WIDTH], &end);
        value = end;
    }
    // Only the last token needs logits.
    let graph =
        graph.constant("place", INT64, &[1], &(-1i64).to_le_bytes()).node("", "Gather", &[&value, "place"], "last");
    let floats = |name| new().bytes(1, name).bytes(2, new().bytes(1, new().number(1, FLOAT).0).0).0;
    let graph = graph.product("last", [WIDTH, VOCABULARY], "logits").bytes(2, "products");
    let graph = graph.bytes(11, floats("input")).bytes(12, floats("logits"));
    let operations = |domain, version| new().bytes(1, domain).number(2, version).0;
    new().number(1, 9).bytes(8, operations("", 17)).bytes(8, operations("com.microsoft", 1)).bytes(7, graph.0).0
}
