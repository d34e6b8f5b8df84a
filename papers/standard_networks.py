"""The graphs and numbers of states of two standard Bayesian networks, as the bnlearn repository lists them.

Alarm is due to Beinlich, Suermondt, Chavez and Cooper (1989), and Insurance to Binder, Koller, Russell and
Kanazawa (1997). Each line gives a variable, its number of states and its parents.
"""

import math

import exactprob as ep

GRAPHS = {
    "alarm": """
        HISTORY 2 LVFAILURE
        CVP 3 LVEDVOLUME
        PCWP 3 LVEDVOLUME
        HYPOVOLEMIA 2
        LVEDVOLUME 3 HYPOVOLEMIA LVFAILURE
        LVFAILURE 2
        STROKEVOLUME 3 HYPOVOLEMIA LVFAILURE
        ERRLOWOUTPUT 2
        HRBP 3 ERRLOWOUTPUT HR
        HREKG 3 ERRCAUTER HR
        ERRCAUTER 2
        HRSAT 3 ERRCAUTER HR
        INSUFFANESTH 2
        ANAPHYLAXIS 2
        TPR 3 ANAPHYLAXIS
        EXPCO2 4 ARTCO2 VENTLUNG
        KINKEDTUBE 2
        MINVOL 4 INTUBATION VENTLUNG
        FIO2 2
        PVSAT 3 FIO2 VENTALV
        SAO2 3 PVSAT SHUNT
        PAP 3 PULMEMBOLUS
        PULMEMBOLUS 2
        SHUNT 2 INTUBATION PULMEMBOLUS
        INTUBATION 3
        PRESS 4 INTUBATION KINKEDTUBE VENTTUBE
        DISCONNECT 2
        MINVOLSET 3
        VENTMACH 4 MINVOLSET
        VENTTUBE 4 DISCONNECT VENTMACH
        VENTLUNG 4 INTUBATION KINKEDTUBE VENTTUBE
        VENTALV 4 INTUBATION VENTLUNG
        ARTCO2 3 VENTALV
        CATECHOL 2 ARTCO2 INSUFFANESTH SAO2 TPR
        HR 3 CATECHOL
        CO 3 HR STROKEVOLUME
        BP 3 CO TPR
    """,
    "insurance": """
        GoodStudent 2 SocioEcon Age
        Age 3
        SocioEcon 4 Age
        RiskAversion 4 Age SocioEcon
        VehicleYear 2 SocioEcon RiskAversion
        ThisCarDam 4 Accident RuggedAuto
        RuggedAuto 3 MakeModel VehicleYear
        Accident 4 Antilock Mileage DrivQuality
        MakeModel 5 SocioEcon RiskAversion
        DrivQuality 3 DrivingSkill RiskAversion
        Mileage 4
        Antilock 2 MakeModel VehicleYear
        DrivingSkill 3 Age SeniorTrain
        SeniorTrain 2 Age RiskAversion
        ThisCarCost 4 ThisCarDam CarValue Theft
        Theft 2 AntiTheft HomeBase CarValue
        CarValue 5 MakeModel VehicleYear Mileage
        HomeBase 4 RiskAversion SocioEcon
        AntiTheft 2 RiskAversion SocioEcon
        PropCost 4 OtherCarCost ThisCarCost
        OtherCarCost 4 Accident RuggedAuto
        OtherCar 2 SocioEcon
        MedCost 4 Accident Age Cushioning
        Cushioning 4 RuggedAuto Airbag
        Airbag 2 MakeModel VehicleYear
        ILiCost 4 Accident
        DrivHist 3 DrivingSkill RiskAversion
    """,
}


def credal_version(name: str, vertices: int, seed: int) -> ep.Network:
    """Alarm or Insurance, named in lower case, with random credal sets of up to so many vertices."""
    lines = [line.split() for line in GRAPHS[name].strip().splitlines()]
    sizes = {variable: int(size) for variable, size, *_ in lines}
    variables = []
    for variable, _, *parents in lines:
        placeholder = [1] + [0] * (sizes[variable] - 1)
        rows = [placeholder] * math.prod(sizes[parent] for parent in parents)
        variables.append(ep.Variable(variable, sizes[variable], parents, rows))
    return ep.random_sets(ep.Network(variables), vertices=vertices, seed=seed)
