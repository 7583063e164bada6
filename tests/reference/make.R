# Simulates two small tables, and records what brms and mgcv answer on them. Run it in this folder.
suppressMessages({library(brms); library(mgcv); library(jsonlite)})
set.seed(1)
z <- function(x) drop(scale(x))
phrases <- data.frame(phrase = paste0("v", 1:40, " up"), freq = round(runif(40, 2, 8), 3), own = rnorm(40))
phrases$predic <- round(0.5 * phrases$freq + rnorm(40) - 5, 3)

d <- merge(phrases, expand.grid(item = 1:3, layer = 0:3))
d$logit <- round(0.5 * d$own + 0.12 * sin(d$freq) * d$layer + rnorm(nrow(d)), 3)
write.csv(d[c("phrase", "layer", "freq", "logit")], "four_layers.csv", row.names = FALSE)
d$phrase <- factor(d$phrase)
m <- bam(logit ~ te(freq, layer, k = c(5, 4)) + s(phrase, bs = "re"), data = d, method = "fREML")
at <- function(x) predict(m, data.frame(freq = x, layer = 0:3, phrase = d$phrase[1]), "lpmatrix", exclude = "s(phrase)")
C <- at(7) - at(3)
s <- summary(m, re.test = FALSE)$s.table
write_json(list(edf = s[1, "edf"], F = s[1, "F"], p = s[1, "p-value"], estimate = unname(drop(C %*% coef(m))),
                se = unname(sqrt(rowSums((C %*% m$Vp) * C)))), "four_layers.json", auto_unbox = TRUE, digits = 8)

d <- phrases[sample(40, 300, replace = TRUE), ]
d$speaker <- sample(12, 300, replace = TRUE)
d$voice <- sample(c("low", "high"), 300, replace = TRUE)
d$duration <- round(rlnorm(300, -2, 0.3), 3)
d$logit <- round(5 - 0.6 * z(d$freq) + 0.3 * z(d$duration) + 0.4 * (d$voice == "low") + d$own +
                 rnorm(12, sd = 0.6)[d$speaker] + rnorm(300), 3)
write.csv(d[names(d) != "own"], "crossed.csv", row.names = FALSE)
d[c("freq", "predic", "duration")] <- lapply(d[c("freq", "predic", "duration")], z)
m <- brm(logit ~ freq * predic + duration + voice + (1 | phrase) + (1 | speaker), data = d,
         prior = prior(normal(0, 1), class = b), iter = 6000, warmup = 1000, seed = 1, refresh = 0)
terms <- c(Intercept = "b_Intercept", freq = "b_freq", predic = "b_predic", duration = "b_duration",
           `voice[low]` = "b_voicelow", `freq:predic` = "b_freq:predic", phrase_sd = "sd_phrase__Intercept",
           speaker_sd = "sd_speaker__Intercept", residual_sd = "sigma")
x <- as.data.frame(m)[terms]
write_json(data.frame(term = names(terms), mean = colMeans(x), sd = sapply(x, sd), row.names = NULL),
           "crossed.json", digits = 5, pretty = TRUE)
