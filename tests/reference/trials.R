# Simulates an experiment, and records what lme4 and lmerTest answer on it. Run it in this folder.
suppressMessages({library(lmerTest); library(jsonlite)})
set.seed(1)
d <- expand.grid(person = 1:24, item = 1:30)
d <- d[sort(sample(nrow(d), 600)), ]
d$logit <- round(rnorm(30, 2, 3), 2)[d$item]
d$noise <- c("babble", "hum", "quiet")[(d$person + d$item) %% 3 + 1]
d$block <- (d$item - 1) %/% 10 + 1
d$order <- sample(100, 600, replace = TRUE)
z <- function(x) drop(scale(x))
people <- matrix(rnorm(72), 24) %*% chol(matrix(c(1, 0.5, 0, 0.5, 1, -0.3, 0, -0.3, 1), 3))
signal <- with(d, (0.4 + 0.5 * people[person, 2]) * z(logit) + people[person, 1] + 0.7 * rnorm(30)[item] +
  (0.5 + 0.8 * people[person, 3]) * (noise == "quiet") + 0.5 * matrix(rnorm(72), 24)[cbind(person, block)])
d$rt <- round(exp(6.4 - 0.1 * signal + rnorm(600, sd = 0.1)))
d$correct <- rbinom(600, 1, plogis(signal))
d$easy <- rbinom(600, 1, plogis(3.5 + 2 * signal))  # near the ceiling, and people differ widely
write.csv(d, "trials.csv", row.names = FALSE, quote = FALSE)
d[c("logit", "order")] <- lapply(d[c("logit", "order")], z)

formulas <- c(
  "log(rt) ~ logit + (1 + logit|person) + (1|item)",
  "log(rt) ~ logit * noise + (1 + logit + noise|person) + (1|item)",
  "log(rt) ~ logit + order + (1 + logit||person) + (1|item)",
  "-1000/rt ~ logit + (0 + logit|person) + (1|person:block)",
  "log(rt) ~ logit + (1|person/block) + (1|item)",
  "log(rt) ~ noise + (0 + noise|person)",
  "log(rt) ~ logit + order + (1|person) + (1 + order|item)",
  "log(rt) ~ logit + noise",
  "correct ~ logit + noise + (1|item)",
  "correct ~ logit * order + (1 + logit|person) + (1|item)",
  "rt > 600 ~ logit + (1 + logit||person) + (1|item)",
  "easy ~ logit + (1 + logit|person) + (1|item)",
  "correct ~ logit + (1|person/block) + (1|item)",
  "correct ~ logit + noise"
)
answer <- function(text) {
  is_binomial <- grepl("^(correct|easy|rt >)", text)
  if (!grepl("|", text, fixed = TRUE)) {
    m <- glm(as.formula(text), if (is_binomial) binomial else gaussian, d)
  } else if (is_binomial) {
    m <- glmer(as.formula(text), d, binomial, glmerControl("bobyqa", tolPwrss = 1e-12))
  } else {
    m <- lmer(as.formula(text), d, control = lmerControl("bobyqa"))
  }
  table <- coef(summary(m))
  fixed <- data.frame(term = rownames(table), mean = table[, 1], sd = table[, 2], p = table[, ncol(table)], row.names = NULL)
  if ("df" %in% colnames(table)) fixed$df <- table[, "df"]
  if (inherits(m, "glm")) return(list(fixed = fixed, singular = FALSE))
  list(fixed = fixed, random = as.data.frame(VarCorr(m))[c("grp", "var1", "var2", "sdcor")], singular = isSingular(m))
}
write_json(sapply(formulas, answer, simplify = FALSE), "trials.json", auto_unbox = TRUE, digits = I(6))
