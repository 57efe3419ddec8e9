# pip: warp-lang
import numpy as np
import warp as wp


@wp.kernel
def count_hits(tree: wp.uint64, hits: wp.array(dtype=int)):
    at = wp.vec3(float(wp.tid()) + 0.25)
    query = wp.bvh_query_aabb(tree, at, at)
    found = int(0)  # noqa: UP018, RUF046
    while wp.bvh_query_next(query, found):
        hits[wp.tid()] += 1


wp.set_device("cuda:0")
corners = np.repeat(np.arange(0, 200, 2, dtype="f4"), 3).reshape(-1, 3)
tree = wp.Bvh(wp.array(corners, dtype=wp.vec3), wp.array(corners + 0.5, dtype=wp.vec3))
tree.refit()
hits = wp.zeros(200, dtype=int)
wp.launch(count_hits, 200, [tree.id, hits])
assert hits.numpy().tolist() == [1, 0] * 100
