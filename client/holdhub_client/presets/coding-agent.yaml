# A starting policy for Claude Code. The first rule that matches a call decides it.
# It allows reading any file that the agent can read, secrets included, and asks about the rest.
# Replace the role `approver` with the people who should be asked.
rules:
  # Asked every time. A line that cannot be read, like `curl … | sh`, also ends here.
  - name: destructive commands
    tool: Bash
    commands: [
      "rm *", "shred *", "truncate *", "dd *", "mkfs* *", "find * -delete *", "sudo *",
      "chmod * -R* *", "chown * -R* *", "kubectl * delete *", "terraform * destroy *", "docker * prune *",
      "git reset * --h* *", "git clean *", "git restore *", "git checkout * -- *", "git checkout * .",
      "git checkout * -f *", "git branch * -D *", "git stash drop *", "git stash clear",
      "git push * -[fd]* *", "git push * --force* *", "git push * --delete *", "git push * --mirror *",
      "git push * [+:]* *", "git -* * reset *", "git -* * clean *", "git -* * push *",
    ]
    then: ask
    roles: [approver]
    priority: high
    standing: false

  # No approval given for a command inside Claude Code's sandbox covers it outside.
  - name: commands outside the sandbox
    tool: Bash
    when: has(args.dangerouslyDisableSandbox) && args.dangerouslyDisableSandbox != false
    then: ask
    roles: [approver]
    standing: [command]

  # The exceptions to the next rule. When you add a program there, add such flags here.
  # A long flag is cut short, since git takes `--outp` for `--output`.
  - name: commands that may write or run something
    tool: Bash
    commands: [
      "find * -exec *", "find * -execdir *", "find * -ok* *", "find * -fprint* *", "find * -fls *", "find * -rm *",
      "git * --ou* *", "git * --ext* *", "git * --textc* *", "git * --he* *", "git * --alt* *",
      "git * --show-s* *", "git * *%G* *", "git * --reme* *", "git * --diff-m* *",
      "rg * --pre *", "rg * --pre=* *", "rg * --hostname* *", "rg * --search-zip *", "rg * -z* *", "rg * -[!-]*z* *",
      "grep * --[!ei]* *", "grep * -*Q* *", # Where grep is ugrep, it has several.
    ]
    then: ask
    roles: [approver]
    standing: [command]

  # `cd` and `git -C` are left out, since git runs programs that a folder's own settings name.
  - name: looking around
    tool: Bash
    commands: [
      "pwd", "ls *", "cat *", "head *", "tail *", "wc *", "stat *", "du *", "which *", "echo *",
      "find *", "grep *", "rg *", "cut *", "sort", "sort -[nru]", "sort -[nr][nr]", "uniq", "uniq -c",
      "git status *", "git diff *", "git log *", "git show *", "git blame *", "git ls-files *", "git rev-parse *",
      "git branch", "git branch -[arv]", "git branch --show-current", "git remote -v", "git stash list",
    ]
    then: allow

  - name: reading files
    tool: [Read, Glob, Grep]
    then: allow

  # A person can approve one command, like `pytest -q`, for the rest of a session.
  - name: other commands
    tool: Bash
    then: ask
    roles: [approver]
    standing: [command]

  # A person can approve all of these at once, for each tool. Left out are paths with .git, .claude,
  # .mcp.json, `..` or an invisible character. The hub cannot see where a symbolic link leads.
  - name: edits in the working folder
    tool: [Edit, MultiEdit, Write, NotebookEdit]
    when: >
      [tool == 'NotebookEdit' ? args.notebook_path : args.file_path].all(path,
        path.startsWith('/') && !path.matches(r'(?i)/(\.git|\.claude|\.mcp\.json|\.\.)(/|$)|\pC') &&
        (has(metadata.project) ? within(path, metadata.project)
          : has(metadata.cwd) && metadata.cwd != null && within(path, metadata.cwd)))
    then: ask
    roles: [approver]
    standing: []

  - name: everything else
    then: ask
    roles: [approver]
