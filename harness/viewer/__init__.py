"""Pages in which reviewers follow a campaign. The same ones are served live and written as a static site."""
