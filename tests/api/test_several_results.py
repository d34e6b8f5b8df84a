import json

import exactprob as ep

MIXED = "R ~ Exponential(1); K ~ UniformInt(-1, 1); return R, K"


def test_each_result_gets_its_own_quantiles_and_moments():
    post = ep.infer(MIXED)
    marginals = json.loads(post.to_json(intervals=["0.5"], moments=[2], cdf=[0]))["marginals"]
    assert marginals["K"]["intervals"] == {"0.5": [-1, 1]}
    assert [marginals[name]["moments"]["2"]["exact"] for name in "RK"] == ["2", "2/3"]
    assert [marginals[name]["cdf"]["0"]["exact"] for name in "RK"] == ["0", "2/3"]
    assert "0.5 interval of R, to 1.386" in " ".join(post.to_text(intervals=["0.5"], digits=4).split())
    assert "interval of K from,0.5,-1" in post.to_csv(intervals=["0.5"])


def test_results_that_have_no_joint_picture_get_a_panel_each():
    titles = [axes.get_title() for axes in ep.infer(MIXED).plot().axes]
    assert titles == ["Posterior of R", "Posterior of K"]
