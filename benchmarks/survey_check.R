# Redo a report with R's survey package:
#   sterling export NAME mentions.csv --form mentions
#   Rscript benchmarks/survey_check.R mentions.csv party offensive    # compare with: sterling report NAME --by party
suppressMessages(library(survey))
args <- commandArgs(trailingOnly = TRUE)
rows <- read.csv(args[1], colClasses = c(id = "character"), check.names = FALSE)
rows <- rows[rows$in_report, ]
rows$y <- vapply(strsplit(rows$labels, "|", fixed = TRUE), function(labels) args[3] %in% labels, TRUE)
posts <- rows[!duplicated(rows$id), ]
draws <- posts[rep(seq_len(nrow(posts)), posts$audit_draws), ]  # a post drawn twice counts twice
design <- svydesign(ids = ~1, strata = ~audit_stratum, weights = ~audit_weight, data = draws)

for (group in unique(rows[[args[2]]])) {
  members <- posts[posts$id %in% rows$id[rows[[args[2]]] == group], ]
  rest <- svyciprop(~y, subset(design, id %in% members$id), method = "beta")
  known <- sum(members$y[!members$audit_frame])
  share <- (known + sum(members$audit_frame) * c(rest, confint(rest))) / nrow(members)
  cat(sprintf("%-20s share %.6f  low %.6f  high %.6f\n", group, share[1], share[2], share[3]))
}
