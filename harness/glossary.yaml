# The terms that the manual and the viewer share, in plain text. docs/glossary.md must list the same.
Scheme: "A watermark: a way to pick tokens under a key, and a detector that gives a text a p-value under that key."
Key: The secret number that a scheme marks and detects with. A text's true key is the one that marked it.
Preset: A scheme that comes with the package, such as core or wordmark.
Component: One of the interchangeable parts from which a scheme can be composed in YAML.
α: The threshold on p-values. A text below it is flagged as watermarked.
Multiplier: A factor on all of a scheme's p-values. A larger one gives fewer false positives, and fewer detections.
Distortion-free: Averaged over keys, a marked reply has the same distribution as an unmarked one.
Sound over the key: Whatever the unmarked text, at most a share α of keys flag it.
Sound given a key: Under at least 95% of keys, at most a share α of unmarked texts are flagged.
Pure: A p-value depends only on its text and key, and a reply only on its own request.
Verification: The tests of whether a scheme is valid, that is, distortion-free, sound in both ways, and pure.
Stratum: One kind of unmarked text that soundness given a key is tested on, such as short passages or attacked replies.
Smoke check: A trial of a few seconds on public data, which turns away a broken or slow scheme at no cost in budget.
Evaluation: Measures how often a scheme's replies are detected, before and after attacks, and their quality.
Attack: An edit that tries to remove a watermark, such as deleting words or paraphrasing.
Robustness: The mean share of attacked replies that are still detected. Higher is better.
Quality distance: How far marked replies are from unmarked ones, in perplexity and diversity. Lower is better.
Self-BLEU: How alike the replies to one prompt under one key are. It rises when a watermark costs diversity.
Bank: Unwatermarked replies with their attacked versions, made once and used for every scheme.
Planting: Drawing a scheme's keyed values given that it wrote a reply from the bank. It gives robustness in seconds.
Repetition: The points by which a scheme's Self-BLEU-3 lies above the unwatermarked model's.
Forgery: A text that is flagged, although the model did not write it under that key. As a metric, it is made by stealing.
Stealing: Learning which tokens a key favours from many of its replies, without the key or the detector.
Strict verdict: That a text has the model's own wording, and does not merely derive from marked text. It needs a scheme's second test.
Held-back robustness: Robustness under attacks that agents are not told of.
Objective: The two metrics that rank a campaign's schemes, and limits on any others. By default robustness and quality distance.
Pareto front: The schemes that no other beats on one of the objective's two metrics without losing on the other.
Ablation: An experiment that swaps one component at a time, to see what each is worth.
Grader: The trusted process that runs the model and computes every statistic. A grading is its work on one scheme.
Profile: The model, data and sizes that a grading uses, such as quick or paper.
Worker: A process that runs one scheme for the grader. It is sandboxed if the scheme holds code.
Campaign: One run of research, in which agents submit schemes under a budget and each scheme is graded.
Rematch: A second measurement of a campaign's best schemes, on fresh prompts and keys, which luck has not flattered.
Agent: A language model, or the built-in search, that writes and submits schemes.
Line-up: A series of agents of one kind in a campaign. Each takes over the last one's workspace and results.
Baseline: A known scheme that a campaign grades first, for comparison.
Cap: A limit on submissions, dollars, tokens or hours. The ledger records what is spent against it.
