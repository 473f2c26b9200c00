// Eight columns of four rows, times eight inputs. Inputs are whole numbers of 12 bits, so a block's sum is exact both as
// an integer and as a float: the two ways give the same bits, in whatever order a compiler adds.

const INPUT_LIMIT = 2047.0;
// A block of inputs is four of these for its values, and one for its scale, its squares, and the sum of each half.
const INPUT_QUADS = 5u;

{% if has_packed_dots %}
alias Sums = vec4<i32>;
alias Levels = array<vec4<u32>, 2>;

// The upper eight bits of each, and the lower four.
fn pack_inputs(inputs: vec4<f32>) -> vec2<u32> {
    let whole = vec4<i32>(inputs);
    return vec2(pack4xI8(whole >> vec4(4u)), pack4xI8(whole & vec4(15)));
}

// The instruction takes signed bytes, so `centre`, which is 0 or 128, is taken off each level.
fn spread(first: vec4<u32>, second: vec4<u32>, centre: u32) -> Levels {
    return Levels(first ^ vec4(centre * 0x01010101), second ^ vec4(centre * 0x01010101));
}

fn dots(levels: vec4<u32>, bytes: u32) -> Sums {
    return Sums({% for row in range(4) %}dot4I8Packed(levels[{{ row }}], bytes), {% endfor %});
}

fn multiply_add(levels: Levels, inputs: vec4<u32>, sums: Sums) -> Sums {
    let upper = dots(levels[0], inputs.x) + dots(levels[1], inputs.z);
    return sums + 16 * upper + dots(levels[0], inputs.y) + dots(levels[1], inputs.w);
}
{% else %}
alias Sums = vec4<f32>;
alias Levels = array<vec4<f32>, 8>;

// Every other level stays 256 times too large, which saves a shift, so its input is as much smaller.
fn pack_inputs(inputs: vec4<f32>) -> vec2<u32> {
    let scaled = inputs * vec4(1.0, 1.0 / 256, 1.0, 1.0 / 256);
    return vec2(pack2x16float(scaled.xy), pack2x16float(scaled.zw));
}

fn spread(first: vec4<u32>, second: vec4<u32>, centre: u32) -> Levels {
    let halves = array(first, first >> vec4(16u), second, second >> vec4(16u));
    return Levels(
    {% for half in range(4) %}{% for mask in ["0xff", "0xff00"] %}
        vec4<f32>(bitcast<vec4<i32>>(halves[{{ half }}]) & vec4({{ mask }})),
    {% endfor %}{% endfor %}
    );
}

fn multiply_add(levels: Levels, inputs: vec4<u32>, before: Sums) -> Sums {
    var sums = before;
    {% for pair in range(4) %}
    let pair{{ pair }} = unpack2x16float(inputs[{{ pair }}]);
    sums = fma(levels[{{ 2 * pair }}], pair{{ pair }}.xxxx, sums);
    sums = fma(levels[{{ 2 * pair + 1 }}], pair{{ pair }}.yyyy, sums);
    {% endfor %}
    return sums;
}
{% endif %}
