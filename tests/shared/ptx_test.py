"""Every case of the PTX corpora gives its listed result."""

from tests.cli import CliTest
from tests.shared.data import SHARED, read_table


class CorpusTest(CliTest):
    pass


def check(corpus, case):
    def test(self):
        passes = case["expected"] == "pass"
        (row,) = self.rows(
            "launch", SHARED / corpus / case["case"] / "launch.json", exits=0 if passes else 1
        )
        self.assertEqual(row["fault"] or row["status"], case["expected"])
        for counter in filter(None, case["counters"].split(",")):
            name, value = counter.split("=")
            self.assertEqual(row["counters"][name], int(value), name)

    return test


for corpus in ("ptx", "ptx-blackwell"):
    for listed in read_table(f"{corpus}/index.tsv"):
        name = f"test_{corpus}_{listed['case']}".replace("-", "_")
        setattr(CorpusTest, name, check(corpus, listed))
