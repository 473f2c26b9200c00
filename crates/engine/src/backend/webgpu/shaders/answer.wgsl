// Answers each want from its row of logits, as `want.rs` and the sampler would, so that only a few words are read back.
// An answer is the step's stamp, whether a logit was no number, and then pairs of a token and a value.
{% include "step" %}
{% include "reduce" %}

const THREADS = 256u;

const TOP = 0u;
const DRAW = 1u;
const LOG_PROBABILITY = 2u;

// All candidates of a draw together have this mass.
const MASS = f32(1u << 30);
// A candidate's depth is how far below the best it lies, in this many parts of the margin.
const DEEPEST = 0xffffffu;

struct Task {
    vocabulary: u32,
    stride: u32,
}

struct Logit {
    token: u32,
    value: f32,
}

@group(1) @binding(0) var<uniform> task: Task;
@group(1) @binding(3) var<storage, read_write> answers: array<u32>;
@group(1) @binding(4) var<storage, read_write> logits: array<f32>;

var<workgroup> masses: array<atomic<u32>, THREADS>;

fn write(want: Want, place: u32, token: u32, value: f32) {
    answers[want.answer + 2 + 2 * place] = token;
    answers[want.answer + 3 + 2 * place] = bitcast<u32>(value);
}

// Of this thread's tokens, the likeliest that comes after `last`. Of equals, the lowest id comes first.
fn next_best(row: u32, last: Logit, thread: u32) -> Logit {
    var best = Logit(NONE, LOWEST);
    for (var token = thread; token < task.vocabulary; token += THREADS) {
        let value = logits[row + token];
        if value > best.value && (value < last.value || (value == last.value && token > last.token)) {
            best = Logit(token, value);
        }
    }
    return best;
}

fn write_top(want: Want, row: u32, offset: f32, thread: u32) {
    var own = next_best(row, Logit(0, -LOWEST), thread);
    for (var place = 0u; place < want.operand; place++) {
        let value = largest(own.value, thread);
        let token = ~largest_word(select(0u, ~own.token, own.value == value), thread);
        if own.token == token {
            write(want, place, token, value - offset);
            own = next_best(row, own, thread);
        }
    }
}

// The sum of the exponentials, of those logits that lie within `margin` of the best.
fn partition_sum(row: u32, best: f32, temperature: f32, margin: f32, thread: u32) -> f32 {
    var sum = 0.0;
    for (var token = thread; token < task.vocabulary; token += THREADS) {
        let gap = best - logits[row + token];
        if gap <= margin {
            sum += exp(-gap / temperature);
        }
    }
    return total(sum, thread);
}

// A token's depth and its mass, which is zero beyond the margin.
fn candidate(want: Want, gap: f32, sum: f32) -> vec2<u32> {
    if gap > want.margin {
        return vec2(DEEPEST, 0);
    }
    let depth = min(u32(gap / want.margin * f32(DEEPEST)), DEEPEST);
    return vec2(depth, u32(exp(-gap / want.temperature) / sum * MASS));
}

// The depth of the last candidate that top-p keeps. It is found a byte at a time, which spares a sort.
fn nucleus_depth(want: Want, row: u32, best: f32, sum: f32, thread: u32) -> u32 {
    var left = u32(want.top_p * MASS);
    var depth = 0u;
    for (var round = 0u; round < 3; round++) {
        let shift = 16 - 8 * round;
        atomicStore(&masses[thread], 0u);
        workgroupBarrier();
        for (var token = thread; token < task.vocabulary; token += THREADS) {
            let found = candidate(want, best - logits[row + token], sum);
            if found.y > 0 && found.x >> (shift + 8) == depth {
                atomicAdd(&masses[(found.x >> shift) & 0xff], found.y);
            }
        }
        workgroupBarrier();
        var byte = 0u;
        for (; byte < 255 && atomicLoad(&masses[byte]) < max(left, 1); byte++) {
            left -= atomicLoad(&masses[byte]);
        }
        depth = (depth << 8) | byte;
        workgroupBarrier();
    }
    return depth;
}

fn write_drawn(want: Want, row: u32, best: f32, thread: u32) {
    let sum = partition_sum(row, best, want.temperature, want.margin, thread);
    var depth = DEEPEST;
    if 0.0 < want.top_p && want.top_p < 1.0 {
        depth = nucleus_depth(want, row, best, sum, thread);
    }

    // The sampler draws in the vocabulary's order, so here each thread has neighbours.
    let each = (task.vocabulary + THREADS - 1) / THREADS;
    let end = min((thread + 1) * each, task.vocabulary);
    var own = 0u;
    for (var token = thread * each; token < end; token++) {
        let found = candidate(want, best - logits[row + token], sum);
        own += select(0u, found.y, found.x <= depth);
    }
    atomicStore(&masses[thread], own);
    let kept = word_sum(own, thread);
    let drawn = min(u32(want.chance * f32(kept)), kept - 1);
    var passed = 0u;
    for (var other = 0u; other < thread && own > 0; other++) {
        passed += atomicLoad(&masses[other]);
    }
    if drawn < passed || drawn - passed >= own {
        return;
    }
    for (var token = thread * each; token < end && passed <= drawn; token++) {
        let found = candidate(want, best - logits[row + token], sum);
        passed += select(0u, found.y, found.x <= depth);
        write(want, 0, token, logits[row + token]);
    }
}

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let want = step.want[group.x];
    let row = group.x * task.stride;
    for (var index = thread; index < want.penalty_count; index += THREADS) {
        let words = want.penalties + 3 * index;
        let logit = logits[row + step.words[words]] - bitcast<f32>(step.words[words + 1]);
        let divisor = bitcast<f32>(step.words[words + 2]);
        logits[row + step.words[words]] = select(logit * divisor, logit / divisor, logit > 0.0);
    }
    // An earlier step's token must not pass for this one's.
    if thread == 0 && want.kind == DRAW {
        write(want, 0, NONE, 0.0);
    }
    storageBarrier();

    var own_best = LOWEST;
    var exponent = 0u;
    for (var token = thread; token < task.vocabulary; token += THREADS) {
        own_best = max(own_best, logits[row + token]);
        // A compiler may drop a comparison that looks for what is no number.
        exponent = max(exponent, bitcast<u32>(logits[row + token]) & 0x7f800000);
    }
    let best = largest(own_best, thread);
    exponent = largest_word(exponent, thread);
    if thread == 0 {
        answers[want.answer] = step.stamp;
        answers[want.answer + 1] = u32(exponent == 0x7f800000);
    }

    if want.kind == DRAW && want.temperature > 0.0 {
        write_drawn(want, row, best, thread);
    } else if want.kind <= LOG_PROBABILITY {
        var offset = 0.0;
        if want.kind != DRAW {
            offset = best + log(partition_sum(row, best, 1.0, 80.0, thread));
        }
        if want.kind != LOG_PROBABILITY {
            write_top(want, row, offset, thread);
        } else if thread == 0 {
            write(want, 0, want.operand, logits[row + want.operand] - offset);
        }
    }
}
