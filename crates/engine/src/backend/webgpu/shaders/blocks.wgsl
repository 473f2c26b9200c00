// Reads weights as the CPU's kernels pack them (`kernels/product/formats.rs`): panels of 16 rows, so four quads of rows.

struct Part {
    // An index into this shader's formats.
    format: u32,
    // A band is 32 rows. This counts those of the parts before it.
    first_band: u32,
    first_row: u32,
    rows: u32,
    // In `weights`.
    units: u32,
    row_scales: u32,
    // In `constants`, or zero.
    bias: u32,
    unused: u32,
}

// 32 columns of four rows. A weight is `row scale × (first × (level − offset) + minimum)`.
struct Block {
    // [four columns][row], a byte each.
    levels: array<vec4<u32>, 8>,
    first: vec4<f32>,
    // The minimum, or the scale of the last 16 columns, where the format has one.
    second: vec4<f32>,
}

@group(1) @binding(1) var<storage, read> weights: array<vec4<u32>>;

fn signed_bytes(word: u32) -> vec4<f32> {
    return vec4<f32>(bitcast<vec4<i32>>(vec4(word) << vec4(24u, 16u, 8u, 0u)) >> vec4(24u));
}

// Of the 16 rows' 16-bit fractions at `place`, those of one quad.
fn fractions(place: u32, lane: u32) -> vec4<f32> {
    let eight = weights[place + lane / 2];
    let four = select(eight.xxyy, eight.zzww, lane % 2 == 1);
    return vec4<f32>(bitcast<vec4<i32>>(four << vec4(16u, 0u, 16u, 0u)) >> vec4(16u));
}

fn row_scales(part: Part, quad: u32) -> vec4<f32> {
    return bitcast<vec4<f32>>(weights[part.row_scales + quad]);
}

{% for format in formats %}
{% if format.table %}
fn look_up(levels: vec4<u32>) -> vec4<u32> {
    var found = vec4(0u);
    {% for shift in [0, 8, 16, 24] %}
    {
        let level = levels >> vec4({{ shift }}u);
        let is_odd_word = (level & vec4(4u)) != vec4(0u);
        let lower = select(vec4({{ format.table[0] }}u), vec4({{ format.table[1] }}u), is_odd_word);
        let upper = select(vec4({{ format.table[2] }}u), vec4({{ format.table[3] }}u), is_odd_word);
        let word = select(lower, upper, (level & vec4(8u)) != vec4(0u));
        found |= ((word >> ((level & vec4(3u)) * 8)) & vec4(0xffu)) << vec4({{ shift }}u);
    }
    {% endfor %}
    return found;
}
{% endif %}

fn read_block{{ loop.index0 }}(part: Part, blocks: u32, quad: u32, block: u32) -> Block {
    let lane = quad % 4;
    let unit = part.units + (quad / 4 * blocks + block) / {{ format.blocks }} * {{ format.unit_quads }};
    var read: Block;
    {% if format.blocks == 1 %}
    let start = unit;
    read.first = fractions(start + {{ 4 * format.words }}, lane);
    {% if format.has_minimum %}
    read.second = fractions(start + {{ 4 * format.words + 2 }}, lane);
    {% endif %}
    {% else %}
    let start = unit + 4 + block % {{ format.blocks }} * {{ 4 * format.words + 2 }};
    read.first = fractions(unit, lane) * signed_bytes(weights[start + {{ 4 * format.words }}][lane]);
    read.second = fractions(unit + 2, lane) * signed_bytes(weights[start + {{ 4 * format.words + 1 }}][lane]);
    {% endif %}

    {% for word in range(format.words) %}
    let word{{ word }} = weights[start + {{ 4 * word }} + lane];
    {% endfor %}
    {% for pieces in format.pieces %}
    read.levels[{{ loop.index0 }}] = {{ "look_up" if format.table else "" }}(vec4(0u)
        {% for word, shift, mask in pieces %}
        | ((word{{ word }}{% if shift %} >> vec4({{ shift }}u){% endif %}) & vec4({{ mask }} * 0x01010101u))
        {% endfor %}
    );
    {% endfor %}
    return read;
}
{% endfor %}
