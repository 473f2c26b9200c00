// One value from all threads of a workgroup. It is made of integers, so neither their order nor subgroups change it.

var<workgroup> cell: atomic<u32>;

{% for name, operation in [("largest_word", "Max"), ("word_sum", "Add")] %}
fn {{ name }}(word: u32, thread: u32) -> u32 {
    if thread == 0 {
        atomicStore(&cell, 0u);
    }
    workgroupBarrier();
    {% if has_subgroups %}
    let together = subgroup{{ operation }}(word);
    if subgroupBroadcastFirst(thread) == thread {
        atomic{{ operation }}(&cell, together);
    }
    {% else %}
    atomic{{ operation }}(&cell, word);
    {% endif %}
    workgroupBarrier();
    let found = atomicLoad(&cell);
    workgroupBarrier();
    return found;
}
{% endfor %}

// WGSL promises no infinity.
const LOWEST = -1e38;

fn largest(value: f32, thread: u32) -> f32 {
    // These words are in the order of their floats.
    let bits = bitcast<u32>(value);
    let found = largest_word(select(bits | 0x80000000u, ~bits, bits >= 0x80000000u), thread);
    return bitcast<f32>(select(~found, found & 0x7fffffffu, found >= 0x80000000u));
}

// Of at most 256 values, of which none is negative and one is positive.
fn total(value: f32, thread: u32) -> f32 {
    let unit = largest(value, thread) / f32(1u << 23);
    return unit * f32(word_sum(u32(round(value / unit)), thread));
}
