"""The masks and refusals of paged_prefill, against values known by hand."""

from tests import tensor_file
from tests.cli import CliTest
from tests.tensor_file import Tensor


def ints(*values):
    return Tensor.of("I32", [len(values)], values)


def drafts(*mask):
    """One old token and three new, with values 0, 2, 4 and 10. Each output is a mean of some."""
    tensors = {
        "q": Tensor.of("F16", [3, 1, 8], [0] * 24),
        "cu_seqlens_q": ints(0, 3),
        "k_cache": Tensor.of("F16", [2, 2, 1, 8], [0] * 32),
        "v_cache": Tensor.of("F16", [2, 2, 1, 8], [v for v in (4, 10, 0, 2) for _ in range(8)]),
        "page_table": Tensor.of("I32", [1, 2], [1, 0]),
        "kv_lens": ints(4),
    }
    return tensors | ({"tree_mask": Tensor("U8", [3, len(mask) // 3], bytes(mask))} if mask else {})


class PagedPrefillTest(CliTest):
    def replay(self, tensors, *options, exits=0, **metadata):
        path = self.folder / "case.safetensors"
        path.write_bytes(tensor_file.encode(tensors, {"op": "paged_prefill", **metadata}))
        return self.headroom("replay", path, "--device", "sim:9.0", *options, exits=exits)

    def out(self, kernel, tensors, **metadata):
        options = ("--kernel", kernel, "--pedantic", "--out", "out.safetensors")
        self.replay(tensors, *options, **metadata)
        return tensor_file.read(self.folder / "out.safetensors")["out"].values()

    def test_siblings_do_not_see_each_other(self):
        for kernel in ("paged_mma", "paged_wgmma"):
            self.assertEqual(self.out(kernel, drafts(1, 0, 0, 1, 1, 0, 1, 0, 1))[::8], [1, 2, 4])

    def test_a_chunk_hides_the_chunks_before(self):
        for kernel in ("paged_mma", "paged_wgmma"):
            self.assertEqual(self.out(kernel, drafts(), chunk="2")[::8], [1, 4, 7])

    def test_bad_files_are_refused(self):
        for tensors, metadata, why in [
            (drafts() | {"kv_lens": ints(2)}, {}, "kv_len"),
            (drafts() | {"cu_seqlens_q": ints(0, 2)}, {}, "cu_seqlens_q"),
            (drafts(*[1] * 6), {}, "at least 3 columns"),
            (drafts(*[1] * 9), {"chunk": "2"}, "exclude one another"),
            (drafts(), {"chunk": "2", "causal": "false"}, "needs causal"),
        ]:
            self.assertIn(why, self.replay(tensors, exits=2, **metadata).stderr)
