// One layer's keys and values, as 16-bit floats: [page][head][keys, values]. An octet is eight of a head's dimensions.

const QUERY_HEADS = {{ query_heads }}u;
const KEY_VALUE_HEADS = {{ key_value_heads }}u;
const OCTETS = {{ head_size // 8 }}u;

@group(2) @binding(0) var<storage, read_write> cache: array<vec4<u32>>;

fn page_of(token: u32, position: u32) -> u32 {
    return step.words[step.token[token].pages + position / PAGE_TOKENS];
}

// Neighbouring threads read the keys of neighbouring positions, and the values of neighbouring octets.
fn cached(page: u32, head: u32, is_value: bool, slot: u32, octet: u32) -> u32 {
    let start = (2 * (page * KEY_VALUE_HEADS + head) + u32(is_value)) * OCTETS * PAGE_TOKENS;
    return start + select(octet * PAGE_TOKENS + slot, slot * OCTETS + octet, is_value);
}

fn narrow(values: vec4<f32>) -> vec2<u32> {
    let finite = clamp(values, vec4(-65504.0), vec4(65504.0));
    return vec2(pack2x16float(finite.xy), pack2x16float(finite.zw));
}

fn widen(halves: vec2<u32>) -> vec4<f32> {
    return vec4(unpack2x16float(halves.x), unpack2x16float(halves.y));
}
