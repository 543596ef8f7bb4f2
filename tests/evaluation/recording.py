from lbsn_core.evaluation.backtest import RankingTrial


def record_trials(monkeypatch):
    """Return a list to which each `RankingTrial` that this process computes is appended."""
    trials, compute_outcome = [], RankingTrial.compute_outcome

    def record_and_compute(trial, dataset):
        trials.append(trial)
        return compute_outcome(trial, dataset)

    monkeypatch.setattr(RankingTrial, "compute_outcome", record_and_compute)
    return trials
