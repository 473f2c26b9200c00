// What every kernel of a step is given. `step.rs` and `constants.rs` write it.

const NONE = 0xffffffffu;
const PAGE_TOKENS = {{ page_tokens }}u;
const EPSILON = f32({{ epsilon }});

struct Token {
    id: u32,
    position: u32,
    // In `step.words`: its sequence's pages, and its sines and cosines.
    pages: u32,
    turns: u32,
    // A shared page whose earlier positions its own page must first be given, or NONE.
    copied_page: u32,
    // Its adapter's table in `constants`, or zero.
    adapter: u32,
    // In `step.words`: for each layer, where its direction is, or NONE. NONE itself if the token is not steered.
    directions: u32,
}

struct Want {
    // A place in `step.token`.
    token: u32,
    kind: u32,
    // How many of the likeliest, or which token to score.
    operand: u32,
    // Where in `answers` it goes.
    answer: u32,
    // In `step.words`: a token, what is taken off it and what it is then divided by, for each.
    penalties: u32,
    penalty_count: u32,
    temperature: f32,
    margin: f32,
    top_p: f32,
    chance: f32,
}

struct Step {
    tokens: u32,
    wants: u32,
    // Counts the steps. An answer without it is left over from an earlier one.
    stamp: u32,
    // Of one matrix, among this step's adapters.
    most_rank: u32,
    lowered_stride: u32,
    token: array<Token, {{ most_tokens }}>,
    want: array<Want, {{ most_wants }}>,
    words: array<u32>,
}

@group(0) @binding(0) var<storage, read> step: Step;
// Gains, biases and adapters. Nothing is at zero.
@group(0) @binding(1) var<storage, read> constants: array<vec4<u32>>;
// [token][projection % 2][block][rank]: each block's share of an adapter's `down × input`.
@group(0) @binding(2) var<storage, read_write> lowered: array<f32>;

fn constant(place: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(constants[place]);
}

fn lowered_start(token: u32, projection: u32) -> u32 {
    return (2 * token + projection % 2) * step.lowered_stride;
}

// Entry 0 has the ranks of a projection's parts together, and their `down`. Entries 1 to 3 have a part's first rank, its
// ranks, and its `up`.
fn change(token: u32, projection: u32, entry: u32) -> vec4<u32> {
    let table = step.token[token].adapter;
    if table == 0 {
        return vec4(0u);
    }
    return constants[table + 4 * projection + entry];
}

// Four values of a hidden state on its way to `projection`, with the token's direction added if a layer ends here.
fn steered(values: vec4<f32>, token: u32, projection: u32, quad: u32) -> vec4<f32> {
    let table = step.token[token].directions;
    if table == NONE || projection % 4 != 0 {
        return values;
    }
    let direction = step.words[table + projection / 4 - 1];
    if direction == NONE {
        return values;
    }
    let at = direction + 4 * quad;
    return values + bitcast<vec4<f32>>(vec4(step.words[at], step.words[at + 1], step.words[at + 2], step.words[at + 3]));
}

fn inverse_root_mean(squares: f32, count: u32) -> f32 {
    return inverseSqrt(squares / f32(count) + EPSILON);
}
