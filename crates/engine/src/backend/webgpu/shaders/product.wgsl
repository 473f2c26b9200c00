// A stack of matrices times a tile of tokens, with the norm before it, its bias, its adapters, and what follows it.
//
// A workgroup has a band of 32 rows. A thread has four of them, and one slice of the columns, for all of the tile's
// tokens. Every size of tile adds in the same order, so a token's result does not depend on its batch.
//
// Large loops test at their ends, since SwiftShader runs the body once more after a test at the top.
{% set staged = 8 * tile %}
{% include "step" %}
{% include "arithmetic" %}
{% include "blocks" %}
{% include "emit" %}

const TILE = {{ tile }}u;
const SLICES = {{ slices }}u;

// What becomes of the product.
const KEPT = 0u;
const LOGITS = 1u;
const ADDED = 2u;
const GATED = 3u;

struct Task {
    next: Next,
    parts: array<Part, 3>,
    blocks: u32,
    projection: u32,
    is_normed: u32,
    ending: u32,
    // In `floats`, and from one token to the next.
    output: u32,
    stride: u32,
    // GATED: the activation's two coefficients. LOGITS: the cap, or zero.
    shape: vec2<f32>,
}

alias Totals = array<vec4<f32>, TILE>;

@group(1) @binding(0) var<uniform> task: Task;
@group(1) @binding(2) var<storage, read> inputs: array<vec4<u32>>;
@group(1) @binding(4) var<storage, read_write> floats: array<vec4<f32>>;

// [token][slice % 8][quad]
var<workgroup> partial: array<vec4<f32>, 64 * TILE>;
// [token][slice]
var<workgroup> squares: array<f32, SLICES * TILE>;

fn token_count() -> u32 {
    return select(step.tokens, step.wants, task.ending == LOGITS);
}

// A last tile that is not full repeats its last token.
fn token_at(place: u32) -> u32 {
    let within = min(place, token_count() - 1);
    if task.ending == LOGITS {
        return step.want[within].token;
    }
    return within;
}

{% for format in formats %}
fn sweep{{ loop.index0 }}(part: Part, quad: u32, slice: u32, first: u32) -> Totals {
    {% for token in range(tile) %}
    let start{{ token }} = token_at(first + {{ token }}) * task.blocks * INPUT_QUADS;
    var total{{ token }} = vec4(0.0);
    var squares{{ token }} = 0.0;
    {% endfor %}
    {% set centre = 128 if has_packed_dots and format.offset == 128 else 0 %}
    const OFFSET = f32({{ format.offset - centre }});
    var next = slice;
    loop {
        // A slice that has no block takes the last, at a scale of zero.
        let block = min(next, task.blocks - 1);
        let read = read_block{{ loop.index0 }}(part, task.blocks, quad, block);
        {% for token in range(tile) %}
        let input{{ token }} = start{{ token }} + block * INPUT_QUADS;
        var sums{{ token }} = array<Sums, 2>();
        {% endfor %}
        {% for eighth in range(4) %}
        let levels{{ eighth }} = spread(read.levels[{{ 2 * eighth }}], read.levels[{{ 2 * eighth + 1 }}], {{ centre }});
        {% for token in range(tile) %}
        {% set sums = "sums" ~ token ~ ("[1]" if format.has_second_scale and eighth >= 2 else "[0]") %}
        {{ sums }} = multiply_add(levels{{ eighth }}, inputs[input{{ token }} + {{ eighth }}], {{ sums }});
        {% endfor %}
        {% endfor %}
        {% for token in range(tile) %}
        {
            let header = bitcast<vec4<f32>>(inputs[input{{ token }} + 4]) * f32(next == block);
            let sums = vec4<f32>(sums{{ token }}[0]);
            {% if format.has_second_scale %}
            let scaled = fma(sums - OFFSET * header.z, read.first, (vec4<f32>(sums{{ token }}[1]) - OFFSET * header.w) * read.second);
            {% elif format.has_minimum %}
            let scaled = fma(sums, read.first, (header.z + header.w) * read.second);
            {% else %}
            let scaled = (sums - OFFSET * (header.z + header.w)) * read.first;
            {% endif %}
            total{{ token }} = fma(scaled, header.xxxx, total{{ token }});
            squares{{ token }} += header.y;
        }
        {% endfor %}
        next += SLICES;
        continuing {
            break if next >= task.blocks;
        }
    }
    if quad % 8 == 0 {
        {% for token in range(tile) %}
        squares[{{ token }} * SLICES + slice] = squares{{ token }};
        {% endfor %}
    }
    return Totals({% for token in range(tile) %}total{{ token }}, {% endfor %});
}
{% endfor %}

fn sweep(part: Part, quad: u32, slice: u32, first: u32) -> Totals {
    {% for format in formats[1:] %}
    if part.format == {{ loop.index }} {
        return sweep{{ loop.index }}(part, quad, slice, first);
    }
    {% endfor %}
    return sweep0(part, quad, slice, first);
}

// Adds up the slices. From here on, the threads of slice n have token n.
fn gather(totals: Totals, thread: u32) -> vec4<f32> {
    {% for round in range(slices // 8) %}
    if thread / 64 == {{ round }} {
        {% for token in range(tile) %}
        partial[{{ 64 * token }} + thread % 64] {{ "+=" if round else "=" }} totals[{{ token }}];
        {% endfor %}
    }
    workgroupBarrier();
    {% endfor %}
    var sum = vec4(0.0);
    if thread / 8 < TILE {
        {% for slice in range(8) %}
        sum += partial[thread / 8 * 64 + {{ 8 * slice }} + thread % 8];
        {% endfor %}
    }
    return sum;
}

// A slice's share of four ranks of a token's `down × input`.
fn sweep_lowered(token: u32, index: u32, first_rank: u32, slice: u32) -> vec4<f32> {
    let entry = change(token, task.projection, 1 + index);
    let stride = change(token, task.projection, 0).x;
    let start = lowered_start(token, task.projection) + entry.x + first_rank;
    var sum = vec4(0.0);
    for (var block = slice; block < task.blocks && first_rank < entry.y; block += SLICES) {
        let place = start + block * stride;
        sum += vec4(lowered[place], lowered[place + 1], lowered[place + 2], lowered[place + 3]);
    }
    return sum;
}

// Four rows of one part, for the token of this thread's slice.
fn product(index: u32, band: u32, first: u32, thread: u32) -> vec4<f32> {
    let part = task.parts[index];
    let quad = 8 * band + thread % 8;
    let slice = thread / 8;
    let is_wanted = slice < TILE && 4 * quad < part.rows;
    var value = gather(sweep(part, quad, slice, first), thread) * row_scales(part, quad);

    for (var round = 0u; round < step.most_rank; round += 32) {
        workgroupBarrier();
        let ranks = gather(Totals(
            {% for token in range(tile) %}
            sweep_lowered(token_at(first + {{ token }}), index, round + 4 * (thread % 8), slice),
            {% endfor %}
        ), thread);
        if slice < TILE {
            staged[thread] = ranks;
        }
        workgroupBarrier();
        let entry = change(token_at(first + slice), task.projection, 1 + index);
        for (var rank = round; is_wanted && rank < min(entry.y, round + 32); rank++) {
            let up = constant(entry.z + rank * (part.rows / 4) + quad);
            value = fma(up, vec4(staged[8 * slice + rank % 32 / 4][rank % 4]), value);
        }
    }

    if is_wanted && task.is_normed != 0 {
        var sum = 0.0;
        {% for slice in range(slices) %}
        sum += squares[slice * SLICES + {{ slice }}];
        {% endfor %}
        value *= inverse_root_mean(sum, 32 * task.blocks);
    }
    if is_wanted && part.bias != 0 {
        value += constant(part.bias + quad);
    }
    workgroupBarrier();
    return value;
}

@compute @workgroup_size(8 * SLICES)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    // A gate needs the same band of both its parts.
    let is_gated = task.ending == GATED;
    let index = select(u32(group.y >= task.parts[1].first_band) + u32(group.y >= task.parts[2].first_band), 0u, is_gated);
    let part = task.parts[index];
    let band = group.y - part.first_band;
    var gate = vec4(0.0);
    var value = vec4(0.0);
    var next = index;
    loop {
        gate = value;
        value = product(next, band, group.x * TILE, thread);
        next++;
        continuing {
            break if next > index + u32(is_gated);
        }
    }

    let place = group.x * TILE + thread / 8;
    let row = 32 * band + 4 * (thread % 8);
    let is_wanted = thread / 8 < TILE && place < token_count() && row < part.rows;
    let output = task.output + place * task.stride + (part.first_row + row) / 4;
    if is_wanted {
        if is_gated {
            let exponent = -gate * (task.shape.x + task.shape.y * gate * gate);
            staged[thread] = gate * value / (1.0 + exp(min(exponent, vec4(80.0))));
        } else if task.ending == ADDED {
            value = steered(value + floats[output], place, task.next.projection, row / 4);
            floats[output] = value;
            staged[thread] = value;
        } else if task.shape.x > 0.0 {
            // Some drivers' tanh overflows beyond nine, where it is one in any case.
            floats[output] = task.shape.x * tanh(clamp(value / task.shape.x, vec4(-9.0), vec4(9.0)));
        } else {
            floats[output] = value;
        }
    }
    if task.ending >= ADDED {
        workgroupBarrier();
        if is_wanted {
            emit(task.next, place, band, thread / 8 * 8, thread % 8);
        }
    }
}
