# Simulates a small table, and records lme4's slopes with clubSandwich's errors. Run it in this folder.
suppressMessages({library(lme4); library(clubSandwich); library(jsonlite)})
set.seed(1)
groups <- data.frame(group = 1:60, cluster = sort(sample(24, 60, replace = TRUE, prob = 1:24)))
groups$x <- round(rexp(24)[groups$cluster] + rnorm(60, sd = 0.5), 3)
groups$noise <- rnorm(24)[groups$cluster] + rnorm(60, sd = 0.5)
d <- groups[rep(1:60, sample(8, 60, replace = TRUE)), ]
d$z <- round(rnorm(nrow(d)), 3)
d$y <- round(2 - 0.4 * d$x + 0.3 * d$z + d$noise + rnorm(nrow(d)), 3)
write.csv(d[names(d) != "noise"], "clustered.csv", row.names = FALSE)

tested <- function(model) {
  test <- as.data.frame(coef_test(model, "CR2", cluster = d$cluster))
  data.frame(value = test$beta, se = test$SE, df = test$df_Satt, p = test$p_Satt)
}
# CR2's square root is not unique where a predictor varies within groups. Ours is that of least
# squares on the whitened rows.
share <- 1 - (1 + getME(lmer(y ~ x * z + (1 | group), d), "theta")^2 * ave(d$y, d$group, FUN = length))^-0.5
whiten <- function(values) values - share * ave(values, d$group)
whitened <- lm(whiten(d$y) ~ 0 + apply(model.matrix(~ x * z, d), 2, whiten))
write_json(list(between = tested(lmer(y ~ x + (1 | group), d)), within = tested(whitened)),
           "clustered.json", digits = 8, pretty = TRUE)
