# Needs Settings > Actions > "Allow GitHub Actions to create and approve pull requests".
# The checks of the pull request that this opens do not start by themselves, since it is opened with
# the workflow's own token. They wait until someone with write access approves them on its page.
name: Results

on:
  schedule:
    - cron: "17 3 1 * *"
  workflow_dispatch:
    inputs:
      suite:
        description: The suite to record again
        type: choice
        options: [full, lessons, speed, autoboost, autoensemble, verdicts]
        default: full

env:
  # The README quotes the others' times, so they are recorded only on request.
  SUITE: ${{ inputs.suite || 'full' }}

permissions: {}

concurrency:
  group: results

jobs:
  measure:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/python
      - run: make record SUITE="$SUITE"
      # Before the build, so that results which contradict the site can still be read.
      - uses: actions/upload-artifact@v7
        with:
          name: ${{ env.SUITE }}-suite
          path: docs/results/${{ env.SUITE }}
      - run: make site

  # A job of its own, so that no installed package runs with a token that can write.
  propose:
    needs: measure
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v7
        with:
          name: ${{ env.SUITE }}-suite
          path: docs/results/${{ env.SUITE }}
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: results/${{ github.run_id }}-${{ github.run_attempt }}
        run: |
          git add "docs/results/$SUITE"
          git diff --cached --quiet && exit 0
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          git switch --create "$BRANCH"
          git commit --message "Record the $SUITE suite again" \
            --message "Measured by $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID"
          git push --set-upstream origin "$BRANCH"
          gh pr create --base "$GITHUB_REF_NAME" --fill
