# Exports partykit's trees for tests/tree/conditional/test_partykit.py. From the repository's root:
#   Rscript tests/reference/partykit.R
library(partykit)
library(survival)
set.seed(1)

export <- function(cohort, response, drop, weighted = FALSE, complete = TRUE, ...) {
  data <- read.csv(file.path("src/survtree/datasets", paste0(cohort, ".csv")),
                   stringsAsFactors = TRUE)
  data <- data[setdiff(names(data), drop)]
  if (complete) data <- na.omit(data)
  predictors <- setdiff(names(data), all.vars(str2lang(response)))
  weights <- if (weighted) 1L + (seq_len(nrow(data)) - 1L) %% 3L else rep(1L, nrow(data))
  data <- data[rep(seq_len(nrow(data)), weights), ]
  control <- ctree_control(intersplit = TRUE, pargs = mvtnorm::GenzBretz(1e6, abseps = 1e-5), ...)
  fit <- ctree(reformulate(predictors, str2lang(response)), data, control = control)
  nodes <- lapply(nodeids(fit), function(id) {
    node <- nodeapply(fit, id, identity)[[1]]
    tests <- info_node(node)$criterion
    split <- split_node(node)
    list(n = nrow(data_party(fit, id)),
         feature = if (is.null(split)) NA else names(fit$data)[varid_split(split)],
         tested = I(as.character(colnames(tests))),
         statistic = I(as.numeric(tests["statistic", ])),
         pvalue = I(as.numeric(tests["p.value", ])))
  })
  list(cohort = cohort, predictors = predictors, weighted = weighted, complete = complete,
       nodes = nodes, where = unname(predict(fit, type = "node"))[cumsum(weights)])
}

gbsg <- "Surv(rfstime, status)"
veteran <- "Surv(time, status)"
cases <- list(
  survival = export("gbsg", gbsg, "pid"),
  survival_deep = export("gbsg", gbsg, "pid", testtype = "Univariate", alpha = 0.1),
  survival_levels = export("veteran", veteran, NULL),
  survival_pbc = export("pbc", "Surv(time, status == 2)", "id"),
  survival_missing = export("pbc", "Surv(time, status == 2)", "id", complete = FALSE, maxdepth = 1),
  survival_weighted = export("gbsg", gbsg, "pid", weighted = TRUE, minsplit = 2, minbucket = 1,
                             minprob = 0, maxdepth = 3),
  survival_maximum = export("veteran", veteran, NULL, teststat = "maximum"),
  survival_permuted = export("veteran", veteran, NULL, testtype = "MonteCarlo", nresample = 99999,
                             maxdepth = 1),
  numbers = export("flchain", "kappa", c("chapter", "creatinine", "lambda", "flc.grp")),
  numbers_levels = export("veteran", "time", "status", alpha = 0.3),
  two_classes = export("gbsg", "factor(status)", c("pid", "rfstime")),
  classes = export("pbc", "factor(stage)", c("id", "time", "status")),
  classes_levels = export("veteran", "factor(pmin(karno %/% 25, 3))", c("time", "status"),
                          alpha = 0.9, maxdepth = 2),
  classes_maximum = export("veteran", "factor(pmin(karno %/% 25, 3))", c("time", "status"),
                           teststat = "maximum", testtype = "Univariate", maxdepth = 1)
)
jsonlite::write_json(cases, "tests/reference/partykit.json", digits = I(11), auto_unbox = TRUE,
                     na = "null")
