# Commits `source` to a new repository here, so that `git archive` has something to write.
set -e
export GIT_AUTHOR_DATE=2024-01-02T03:04:06Z GIT_COMMITTER_DATE=2024-01-02T03:04:06Z
git init -q .
git --work-tree=source add .
git --work-tree=source -c user.name=author -c user.email=author@example.invalid commit -qm level
