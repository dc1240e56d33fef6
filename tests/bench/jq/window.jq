# W4 as a batch, with MQL's rule for the rank of a percentile.

def mean: if length > 0 then add / length else null end;
def p99: sort | .[[(0.99 * length | ceil), length - 1] | min];

[inputs | [(.ts / 10000 | floor) * 10000, .path, .latency_ms]]
| group_by(.[:2])[]
| map(.[2] | numbers) as $latencies
| {w: .[0][0], path: .[0][1], n: length, mean: ($latencies | mean), p99: ($latencies | p99)}
