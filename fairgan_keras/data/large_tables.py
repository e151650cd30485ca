"""Three public tables for the benchmark, whose test sets are large enough to tell methods apart."""

from pathlib import Path

import numpy as np
import pandas as pd

from fairgan_keras.data.benchmarks import Benchmark
from fairgan_keras.data.sources import DataUnavailableError, data_folders

_RACES = (
    *("White", "Black", "American Indian", "Alaska Native", "Tribes", "Asian"),
    *("Pacific Islander", "Other", "Two or more"),
)


def load_acs(groups: int) -> Benchmark:
    """ACSIncome (US Census Bureau; Ding, Hardt, Miller, Schmidt). Y is an income over $50,000.

    S is sex for 2 `groups`; White, Black, Asian and the rest for 4; race for 9; and both for 18.
    """
    source = "It is the 665,800 rows of ACSIncome that Aequitas uses (github.com/dssg/aequitas)"
    table = pd.read_parquet(_find("acs_income.parquet", source))
    table = table.astype(dict.fromkeys(["OCCP", "POBP", "COW", "MAR", "RELP", "RAC1P"], "category"))
    race = np.array(_RACES)[table["RAC1P"].to_numpy(int)]
    sex = np.where(table["SEX"] == 1, "male", "female")
    s, columns = {
        2: (sex, ["SEX"]),
        4: (np.where(np.isin(race, ["White", "Black", "Asian"]), race, "Other"), ["RAC1P"]),
        9: (race, ["RAC1P"]),
        18: (np.char.add(race, np.char.add(", ", sex)), ["RAC1P", "SEX"]),
    }[groups]
    rich = table.pop("PINCP").to_numpy(np.int32)
    return Benchmark(table.drop(columns=columns), rich, s, f"{len(table):,} rows")


def load_mortgages() -> Benchmark:
    """US mortgages (HMDA, prepared by Patrick Hall) whose borrower's race is known.

    Y is a good loan, which is one that is not high-priced. S is Black, or any other race.
    """
    source = "It is hmda_train_preprocessed of github.com/jphall663/GWU_rml, as Parquet"
    table = pd.read_parquet(_find("hmda.parquet", source))
    table = table.dropna(subset="black", ignore_index=True)
    good = (table["high_priced"] == 0).to_numpy(np.int32)
    s = np.where(table["black"] == 1, "Black", "other")
    return Benchmark(table.iloc[:, -11:-1], good, s, f"{len(table):,} rows")


def load_diabetes() -> Benchmark:
    """Diabetes 130-US Hospitals (Strack et al.): the stays of Black and of White patients.

    Y is a return within 30 days, and S is race. X's index is the patient, who may recur.
    """
    source = "It is diabetic_data.csv of https://archive.ics.uci.edu/dataset/296, compressed"
    path = _find("diabetes.csv.gz", source)
    table = pd.read_csv(path, na_values="?", index_col="patient_nbr", low_memory=False)
    table = table[table["race"].isin(["AfricanAmerican", "Caucasian"])].drop(columns="encounter_id")
    table = table.astype({name: "category" for name in table if name.endswith("_id")})
    returned, race = table.pop("readmitted") == "<30", table.pop("race").to_numpy(str)
    return Benchmark(table, returned.to_numpy(np.int32), race, f"{len(table):,} rows")


def _find(name: str, source: str) -> Path:
    for folder in data_folders():
        if (path := folder / "tables" / name).is_file():
            return path
    raise DataUnavailableError(f"{name} is not in $FAIRGAN_KERAS_DATA/tables. {source}.")
