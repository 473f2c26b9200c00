// Turns 32 values into a block of the next product's inputs. The kernel that made them does it, which saves a dispatch
// for the norm and one for an adapter. The product divides by the norm afterwards, from the blocks' squares.

struct Next {
    // In `constants`, or zero where no norm comes first.
    gains: u32,
    projection: u32,
    blocks: u32,
    unused: u32,
}

@group(1) @binding(3) var<storage, read_write> emitted: array<vec4<u32>>;

// Eight for each block.
var<workgroup> staged: array<vec4<f32>, {{ staged }}>;

// Eight threads call it, each with its `quad`, for the block that starts at `staged[first]`.
fn emit(next: Next, token: u32, block: u32, first: u32, quad: u32) {
    var squares = 0.0;
    var largest = vec4(0.0);
    {% for part in range(8) %}
    var values{{ part }} = staged[first + {{ part }}];
    squares += dot(values{{ part }}, values{{ part }});
    if next.gains != 0 {
        values{{ part }} *= constant(next.gains + 8 * block + {{ part }});
    }
    largest = max(largest, abs(values{{ part }}));
    {% endfor %}

    let entry = change(token, next.projection, 0);
    for (var rank = quad; rank < entry.x; rank += 8) {
        let down = entry.y + 8 * (rank * next.blocks + block);
        var share = vec4(0.0);
        {% for part in range(8) %}
        share = fma(constant(down + {{ part }}), values{{ part }}, share);
        {% endfor %}
        lowered[lowered_start(token, next.projection) + block * entry.x + rank] = (share.x + share.y) + (share.z + share.w);
    }

    if quad == 0 {
        let scale = max(max(max(largest.x, largest.y), max(largest.z, largest.w)), 1e-30) / INPUT_LIMIT;
        let start = (token * next.blocks + block) * INPUT_QUADS;
        var sums: array<vec4<f32>, 2>;
        {% for part in range(8) %}
        let whole{{ part }} = round(values{{ part }} / scale);
        sums[{{ part // 4 }}] += whole{{ part }};
        {% endfor %}
        {% for part in range(4) %}
        emitted[start + {{ part }}] = vec4(pack_inputs(whole{{ 2 * part }}), pack_inputs(whole{{ 2 * part + 1 }}));
        {% endfor %}
        emitted[start + 4] = bitcast<vec4<u32>>(vec4(scale, squares, dot(sums[0], vec4(1.0)), dot(sums[1], vec4(1.0))));
    }
}
