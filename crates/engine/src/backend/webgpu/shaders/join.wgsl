// Norms what a branch gives, and adds it to the hidden state. A workgroup has one block of one token. Without such a
// norm, the product does the adding.
{% set staged = 8 %}
{% include "step" %}
{% include "arithmetic" %}
{% include "emit" %}

struct Task {
    next: Next,
    // In `floats`, where the hidden state is at zero.
    branch: u32,
    gains: u32,
}

@group(1) @binding(0) var<uniform> task: Task;
@group(1) @binding(4) var<storage, read_write> floats: array<vec4<f32>>;

var<workgroup> squares: array<f32, 8>;

@compute @workgroup_size(8)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) quad: u32) {
    let start = group.x * task.next.blocks * 8;
    var sum = 0.0;
    for (var block = 0u; block < task.next.blocks; block++) {
        let values = floats[task.branch + start + 8 * block + quad];
        sum += dot(values, values);
    }
    squares[quad] = sum;
    workgroupBarrier();
    sum = 0.0;
    for (var other = 0u; other < 8; other++) {
        sum += squares[other];
    }

    let own = 8 * group.y + quad;
    let normed = floats[task.branch + start + own] * inverse_root_mean(sum, 32 * task.next.blocks);
    let joined = floats[start + own] + normed * constant(task.gains + own);
    staged[quad] = steered(joined, group.x, task.next.projection, own);
    floats[start + own] = staged[quad];
    workgroupBarrier();
    emit(task.next, group.x, group.y, 0, quad);
}
