// Starts the hidden state from the embedding table, or from one piece of it. A workgroup has one block of one token.
{% set staged = 8 %}
{% include "step" %}
{% include "arithmetic" %}
{% include "blocks" %}
{% include "emit" %}

struct Task {
    next: Next,
    part: Part,
    scale: f32,
}

@group(1) @binding(0) var<uniform> task: Task;
@group(1) @binding(4) var<storage, read_write> floats: array<vec4<f32>>;

@compute @workgroup_size(8)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) quad: u32) {
    // It wraps for a token of an earlier piece.
    let row = step.token[group.x].id - task.part.first_row;
    if row >= task.part.rows {
        return;
    }
    var read = read_block0(task.part, task.next.blocks, row / 4, group.y);
    let scale = select(read.first, read.second, {{ "quad >= 4" if formats[0].has_second_scale else "false" }})[row % 4];
    let minimum = {{ "read.second[row % 4]" if formats[0].has_minimum else "0.0" }};
    let levels = vec4<f32>((vec4(read.levels[quad][row % 4]) >> vec4(0u, 8u, 16u, 24u)) & vec4(0xffu));
    let values = (scale * (levels - {{ formats[0].offset }}) + minimum) * row_scales(task.part, row / 4)[row % 4];
    staged[quad] = values * task.scale;
    floats[(group.x * task.next.blocks + group.y) * 8 + quad] = staged[quad];
    workgroupBarrier();
    emit(task.next, group.x, group.y, 0, quad);
}
