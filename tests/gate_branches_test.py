"""The gate's base in real git repositories, as developers and CI services lay them out."""

from tests.gate_case import GateCase
from tests.made_up import simulated

GOOD = [simulated(), simulated(128)]
BROKEN = [simulated(), simulated(128, status="wrong")]


class RepositoryCase(GateCase):
    def setUp(self):
        super().setUp()
        self.top = self.folder
        self.env = {k: v for k, v in self.env.items() if not k.endswith(("_BRANCH", "_REF"))}
        self.env["GIT_CONFIG_GLOBAL"] = "/dev/null"
        self.count = 0

    def enter(self, name):
        """Goes to a new folder. The database stays the same, as in a CI service's cache."""
        self.count += 1
        self.folder = self.top / f"{name}-{self.count}"
        self.folder.mkdir()

    def start(self, default="main"):
        self.enter("origin")
        self.db.unlink(missing_ok=True)
        self.url = self.folder.as_uri()
        self.git("init", "-q", "-b", default)
        return self.push(GOOD)

    def push(self, rows):
        self.count += 1
        self.write(f"file-{self.count}", "")
        self.git("add", f"file-{self.count}")
        self.git("commit", "-qm", f"commit {self.count}")
        if rows:
            self.store(rows)
        return self.git("rev-parse", "HEAD")

    def pushed_twice(self, default="main", rows=BROKEN):
        """Leaves the origin on its default branch, and returns the merge base."""
        fork = self.start(default)
        self.git("checkout", "-qb", "feature")
        self.push(rows)
        self.push(rows)
        self.git("checkout", "-q", default)
        self.push(None)
        return fork

    def clone(self, *options):
        self.enter("clone")
        self.git("clone", "-q", *options, self.url, ".")

    def fetch(self, *words, at):
        """As CI services check out: into an empty repository, and with a detached HEAD."""
        self.enter("job")
        self.git("init", "-q", "-b", "unborn")
        self.git("remote", "add", "origin", self.url)
        self.git("-c", "remote.origin.followRemoteHEAD=never", "fetch", "-q", "origin", *words)
        self.git("checkout", "-q", "--detach", at)

    def assert_base(self, commit, *arguments, exits=1):
        self.assertEqual(self.gate(*arguments, exits=exits)["base"]["commit"], commit)


class PullRequestTest(RepositoryCase):
    def test_a_second_push_is_compared_with_the_merge_base(self):
        for default in ("main", "master", "stable"):
            with self.subTest(default):
                fork = self.pushed_twice(default)
                self.git("checkout", "-q", "feature")
                self.assert_base(fork)
                self.git("checkout", "-q", "--detach")
                self.assert_base(fork)
                self.git("checkout", "-q", default)
                self.clone("--branch", "feature")
                self.assert_base(fork)

    def test_a_counter_that_grew_in_the_first_push_is_still_found(self):
        fork = self.pushed_twice(rows=[simulated(), simulated(128, instructions=2000)])
        self.git("checkout", "-q", "feature")
        self.assert_base(fork)
        self.push(GOOD)
        self.assert_base(fork, exits=0)

    def test_the_remote_says_which_branch_is_the_default(self):
        self.start("main")
        self.git("checkout", "-qb", "next")
        fork = self.push([simulated(instructions=2000)])
        self.git("checkout", "-qb", "feature")
        self.push([simulated(instructions=2000)])
        self.git("checkout", "-q", "next")
        self.clone("--branch", "feature")
        self.assert_base(fork, exits=0)

    def test_a_ci_service_or_the_user_names_the_branch(self):
        fork = self.pushed_twice("stable")
        self.fetch(at="origin/feature")
        self.assertIn("--default-branch", self.gate(exits=3)["reason"])
        self.assertIn("'typo'", self.gate("--default-branch", "typo", exits=3)["reason"])
        for name in ("stable", "origin/stable", "refs/heads/stable"):
            self.assert_base(fork, "--default-branch", name)
        for variable in ("GITHUB_BASE_REF", "CI_DEFAULT_BRANCH"):
            self.env[variable] = "stable"
            self.assert_base(fork)
            self.env[variable] = ""

    def test_a_clone_of_the_request_alone_cannot_pass(self):
        self.pushed_twice()
        for options in (["--single-branch"], ["--depth=1"], ["--depth=1", "--no-single-branch"]):
            self.clone("--branch", "feature", *options)
            self.assertIn("same pull request", self.gate(exits=3)["reason"])

    def test_its_own_commits_are_no_base_even_if_no_other_has_results(self):
        self.start()
        self.db.unlink()
        self.git("checkout", "-qb", "feature")
        self.push(BROKEN)
        self.push(BROKEN)
        self.assertIn("no ancestor commit on main", self.gate(exits=3)["reason"])
        self.gate("--base", "HEAD~", exits=0)

    def test_a_lagging_copy_of_the_default_branch_is_passed_over(self):
        self.start()
        origin = self.folder
        self.clone()
        clone, self.folder = self.folder, origin
        newest = self.push([simulated()])
        self.folder = clone
        self.git("fetch", "-q")
        self.git("checkout", "-qb", "feature", "origin/main")
        self.push([simulated()])
        self.assert_base(newest, exits=0)

    def test_on_the_default_branch_the_parent_is_the_base(self):
        for default in ("main", "stable"):
            self.start(default)
            parent = self.push(BROKEN)
            self.push(BROKEN)
            self.assert_base(parent, exits=0)
            self.clone()
            self.assert_base(parent, exits=0)

    def test_a_request_from_a_forks_default_branch(self):
        fork = self.pushed_twice()
        self.fetch("main", "feature:refs/remotes/fork/main", at="fork/main")
        self.assert_base(fork)
        self.assert_base(fork, "--default-branch", "main")
        self.env["GITHUB_BASE_REF"] = "main"
        self.git("checkout", "-qB", "main", "--no-track", "fork/main")
        self.assert_base(fork)
        self.git("update-ref", "-d", "refs/remotes/origin/main")
        self.assertIn("same pull request", self.gate(exits=3)["reason"])

    def test_a_fetched_branch_is_not_the_default_for_being_alone(self):
        self.pushed_twice()
        self.fetch("--refmap=", "feature:pr-7", at="pr-7")
        for target in ("", "main", "pr-7"):
            self.env["GITHUB_BASE_REF"] = target
            self.assertIn("same pull request", self.gate(exits=3)["reason"])


class MergeTest(RepositoryCase):
    def merge(self, branch):
        self.git("merge", "-q", "--no-ff", "-m", "merge", branch)
        self.store(BROKEN)

    def test_a_merge_is_compared_with_its_first_parents(self):
        fork = self.pushed_twice()
        self.merge("feature")
        self.assert_base(fork)
        self.git("checkout", "-q", "feature")  # merged by now, and still its own branch
        self.assert_base(fork)

    def test_a_request_that_merges_the_default_branch_in(self):
        self.pushed_twice()
        tip = self.push(GOOD)
        self.git("checkout", "-q", "feature")
        self.merge("main")
        self.assert_base(tip)
        self.fetch("--depth=1", "--refmap=", "feature", at="FETCH_HEAD")
        self.assertIn("same pull request", self.gate(exits=3)["reason"])
        self.git("fetch", "-q", "--depth=1", "origin", "main")
        self.assert_base(tip)

    def test_a_trial_merge_that_no_ref_names(self):
        self.pushed_twice()
        tip = self.push(GOOD)
        request = self.git("rev-parse", "feature")
        origin = self.folder
        for subject in (f"Merge {request} into {tip}", "merge"):
            self.folder = origin
            self.git("checkout", "-q", "--detach", tip)
            self.git("merge", "-q", "--no-ff", "-m", subject, "feature")
            self.fetch("--depth=1", "HEAD", at="FETCH_HEAD")
            self.store(GOOD)
            if subject == "merge":
                self.gate(exits=3)
                self.env["GITHUB_REF"] = "refs/pull/7/merge"
                self.env["GITHUB_SHA"] = self.git("rev-parse", "HEAD")
            self.assert_base(tip, exits=0)

    def test_a_trial_merge_at_any_depth(self):
        self.pushed_twice()
        tip = self.push(GOOD)
        self.git("checkout", "-q", "--detach")
        self.merge("feature")
        self.git("update-ref", "refs/pull/7/merge", "HEAD")
        for depth in (1, 2, 50):
            trial = "refs/remotes/pull/7/merge"
            self.fetch(f"--depth={depth}", f"refs/pull/7/merge:{trial}", at=trial)
            self.assert_base(tip)


class RetryTest(RepositoryCase):
    def test_a_shallow_clone_finds_its_parent_on_every_try(self):
        parent = self.start()
        self.push(None)
        for attempt in range(3):
            self.clone("--depth=1")
            self.store(BROKEN, label=f"job-{attempt}")
            self.assert_base(parent)

    def test_a_commit_is_never_compared_with_itself(self):
        self.start()
        self.push(None)
        self.push(None)
        self.clone("--depth=1")
        for label in (None, None, "job-1", "job-2"):
            self.store(BROKEN, label=label)
            self.assertIn("shallow", self.gate(exits=3)["reason"])
        self.gate("--head", "job-2", exits=3)
        self.gate("--base", "main", exits=3)

    def test_nor_is_a_tree_that_the_job_patches(self):
        self.start()
        self.db.unlink()
        self.commit("patched by the job")
        self.write("tracked", "patch")
        for _ in range(2):
            self.store(BROKEN)
        self.gate(exits=3)
