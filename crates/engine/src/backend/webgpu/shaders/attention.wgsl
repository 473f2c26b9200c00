// Causal attention over the paged cache. A workgroup has one token, and as few heads as fill whole blocks.
{% set staged = bundle * head_size // 4 %}
{% include "step" %}
{% include "arithmetic" %}
{% include "cache" %}
{% include "emit" %}
{% include "reduce" %}

const THREADS = 128u;
const BUNDLE = {{ bundle }}u;
// So many threads share the positions of one octet of the values.
const LANES = THREADS / OCTETS;
// Positions are weighed so many at a time.
const STRETCH = 1024u;

struct Task {
    next: Next,
    // In `floats`.
    queries: u32,
    window: u32,
    scale: f32,
}

struct Mixed {
    lower: vec4<f32>,
    upper: vec4<f32>,
    weight: f32,
}

@group(1) @binding(0) var<uniform> task: Task;
@group(1) @binding(4) var<storage, read_write> floats: array<vec4<f32>>;

var<workgroup> query: array<vec4<f32>, 2 * OCTETS>;
var<workgroup> scores: array<f32, STRETCH>;
var<workgroup> lanes: array<Mixed, THREADS>;

fn score(token: u32, head: u32, position: u32) -> f32 {
    let page = page_of(token, position);
    var sum = vec4(0.0);
    for (var octet = 0u; octet < OCTETS; octet++) {
        let key = cache[cached(page, head, false, position % PAGE_TOKENS, octet)];
        sum = fma(widen(key.zw), query[2 * octet + 1], fma(widen(key.xy), query[2 * octet], sum));
    }
    return dot(sum, vec4(task.scale));
}

// This thread's share of one head: its lane's positions, in its octet.
fn attend(token: u32, head: u32, thread: u32) -> Mixed {
    let end = step.token[token].position + 1;
    var mixed: Mixed;
    var best = LOWEST;
    var start = end - min(end, task.window);
    loop {
        let count = min(STRETCH, end - start);
        var own_best = best;
        for (var place = thread; place < count; place += THREADS) {
            scores[place] = score(token, head, start + place);
            own_best = max(own_best, scores[place]);
        }
        let before = best;
        best = largest(own_best, thread);
        let fading = exp(max(before - best, -80.0));
        mixed = Mixed(mixed.lower * fading, mixed.upper * fading, mixed.weight * fading);

        for (var place = thread / OCTETS; place < count && thread < LANES * OCTETS; place += LANES) {
            let position = start + place;
            let values = cache[cached(page_of(token, position), head, true, position % PAGE_TOKENS, thread % OCTETS)];
            let weight = vec4(exp(max(scores[place] - best, -80.0)));
            mixed.lower = fma(widen(values.xy), weight, mixed.lower);
            mixed.upper = fma(widen(values.zw), weight, mixed.upper);
            mixed.weight += weight.x;
        }
        workgroupBarrier();
        start += STRETCH;
        continuing {
            break if start >= end;
        }
    }
    return mixed;
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let token = group.x;
    var member = 0u;
    loop {
        let head = group.y * BUNDLE + member;
        if thread < 2 * OCTETS {
            query[thread] = floats[task.queries + (token * QUERY_HEADS + head) * 2 * OCTETS + thread];
        }
        workgroupBarrier();
        lanes[thread] = attend(token, head / (QUERY_HEADS / KEY_VALUE_HEADS), thread);
        workgroupBarrier();
        if thread < OCTETS {
            var sum = Mixed();
            for (var lane = 0u; lane < LANES; lane++) {
                let share = lanes[lane * OCTETS + thread];
                sum = Mixed(sum.lower + share.lower, sum.upper + share.upper, sum.weight + share.weight);
            }
            staged[2 * (member * OCTETS + thread)] = sum.lower / sum.weight;
            staged[2 * (member * OCTETS + thread) + 1] = sum.upper / sum.weight;
        }
        member++;
        continuing {
            break if member == BUNDLE;
        }
    }
    workgroupBarrier();
    if thread < {{ staged }} {
        emit(task.next, token, group.y * {{ staged // 8 }} + thread / 8, thread / 8 * 8, thread % 8);
    }
}
