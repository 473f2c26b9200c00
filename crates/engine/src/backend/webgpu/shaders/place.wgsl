// Norms and turns queries and keys, and puts keys and values in the cache. A thread has one octet of one token.
{% include "step" %}
{% include "cache" %}

const QUADS = 2 * OCTETS;
const HEADS = QUERY_HEADS + 2 * KEY_VALUE_HEADS;

struct Task {
    // In `floats`.
    projected: u32,
    queries: u32,
    // In `constants`, or zero.
    query_gains: u32,
    key_gains: u32,
    // Which of a token's turns, or NONE.
    rotation: u32,
    pairs_halves: u32,
}

@group(1) @binding(0) var<uniform> task: Task;
@group(1) @binding(4) var<storage, read_write> floats: array<vec4<f32>>;

fn gained(start: u32, gains: u32, quad: u32) -> vec4<f32> {
    return floats[start + quad] * select(constant(gains + quad), vec4(1.0), gains == 0);
}

fn turned(token: u32, start: u32, gains: u32, quad: u32) -> vec4<f32> {
    let own = gained(start, gains, quad);
    if task.rotation == NONE {
        return own;
    }
    var pairs = 2 * quad + vec4(0u, 0u, 1u, 1u);
    var partners = vec4(-own.y, own.x, -own.w, own.z);
    if task.pairs_halves != 0 {
        pairs = 4 * (quad % OCTETS) + vec4(0u, 1u, 2u, 3u);
        partners = gained(start, gains, (quad + OCTETS) % QUADS) * select(1.0, -1.0, quad < OCTETS);
    }
    let turns = step.token[token].turns + task.rotation * 8 * OCTETS + 2 * pairs;
    let sines = vec4(step.words[turns.x], step.words[turns.y], step.words[turns.z], step.words[turns.w]);
    let cosines = vec4(step.words[turns.x + 1], step.words[turns.y + 1], step.words[turns.z + 1], step.words[turns.w + 1]);
    return fma(own, bitcast<vec4<f32>>(cosines), partners * bitcast<vec4<f32>>(sines));
}

@compute @workgroup_size(64)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let token = group.x;
    let head = (64 * group.y + thread) / OCTETS;
    let octet = (64 * group.y + thread) % OCTETS;
    if head >= HEADS {
        return;
    }
    let start = task.projected + (token * HEADS + head) * QUADS;
    let is_value = head >= QUERY_HEADS + KEY_VALUE_HEADS;
    var lower = floats[start + 2 * octet];
    var upper = floats[start + 2 * octet + 1];
    if !is_value {
        let gains = select(task.key_gains, task.query_gains, head < QUERY_HEADS);
        var squares = 0.0;
        for (var quad = 0u; quad < QUADS && gains != 0; quad++) {
            squares += dot(floats[start + quad], floats[start + quad]);
        }
        let norm = select(inverse_root_mean(squares, 4 * QUADS), 1.0, gains == 0);
        lower = norm * turned(token, start, gains, 2 * octet);
        upper = norm * turned(token, start, gains, 2 * octet + 1);
    }
    if head < QUERY_HEADS {
        let query = task.queries + (token * QUERY_HEADS + head) * QUADS + 2 * octet;
        floats[query] = lower;
        floats[query + 1] = upper;
        return;
    }

    let own = step.token[token];
    let page = page_of(token, own.position);
    let slot = own.position % PAGE_TOKENS;
    let cached_head = (head - QUERY_HEADS) % KEY_VALUE_HEADS;
    // WebGPU cannot copy within a buffer.
    for (var earlier = 0u; earlier < slot && own.copied_page != NONE; earlier++) {
        let original = cache[cached(own.copied_page, cached_head, is_value, earlier, octet)];
        cache[cached(page, cached_head, is_value, earlier, octet)] = original;
    }
    cache[cached(page, cached_head, is_value, slot, octet)] = vec4(narrow(lower), narrow(upper));
}
