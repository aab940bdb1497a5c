"""Keep models that the command fitted, with what it answered: `python write_commands.py FOLDER`.

Run it with the release that writes the format in question. A file that is already there is left alone.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

RANDOM = np.random.default_rng(0)
ENDS = ["--source", "s", "--target", "t"]


def wide():
    times = pl.datetime_range(pl.datetime(2024, 2, 1), pl.datetime(2024, 2, 13), "1h", eager=True)
    rush, last = times.dt.hour().is_between(7, 10).to_numpy(), RANDOM.uniform(4, 12, len(times)).round(1)
    table = {
        "when": times.dt.strftime("%Y-%m-%dT%H:%M-05:00"),
        "sky": RANDOM.choice(["sun", "rain"], len(times)),
        "last@s->a": last,
        "wind": RANDOM.choice(["1", "2.5", ""], len(times)),
        "s->a": last + 9 * rush,
        "a->t": 5,
        "s->t": RANDOM.uniform(14, 15, len(times)).round(1),
    }
    asked = "WHEN,sky,last@s->a,wind,closed\n" + "".join(
        f"2024-03-04T{stamp},sun,{last},{wind},{closed}\n"
        for stamp in ("08:30-05:00", "13:30Z", "20:00-05:00")
        for last, wind, closed in ((5, 1, ""), (11.5, "", ""), (5, 1, "a->t"))
    )
    return pl.DataFrame(table).write_csv(), asked


def long():
    lines = ["date;from;to;minutes;speed;store_id"]
    for day in range(200):
        speed, date = RANDOM.uniform(20, 60), (np.datetime64("2023-01-13") + day).item().strftime("%d/%m/%Y")
        for tail, head, minutes in (("s", "a", 300 / speed), ("a", "t", 5), ("s", "t", 13)):
            lines.append(f"{date};{tail};{head};{minutes:.2f};{speed if head == 'a' else 50:.2f};{day % 3}")
    asked = "".join(f"0{day}/04/2024;s;a;;{speed};1\n" for day, speed in ((3, 25), (4, 55)))
    return "\n".join(lines).replace(".", ",") + "\n", f"{lines[0]}\n{asked}"


def shop():
    shown, phone = RANDOM.random((400, 4)).argsort()[:, :2].ravel(), (RANDOM.random(400) < 0.5).repeat(2)
    log = {
        "impression": np.arange(800) // 2,
        "thing": np.array(["007", "7", "hat", "cap"])[shown],
        "propensity": 0.5,
    }
    log |= {
        "position": np.arange(800) % 2,
        "user_id": (np.arange(800) // 2) % 7,
        "device": np.where(phone, "phone", "desk"),
    }
    log["reward"] = (np.where(phone, 3 - shown, shown) + RANDOM.normal(0, 0.1, 800)).round(2)
    return pl.DataFrame(log).write_csv(), "user_id,device,forbidden\n1,phone,\n2,desk,\n99,phone,007\n"


def wabbit():
    def example(who, chosen=None):
        lines = [f"{f'0:{-int(who == n)}:0.33' * (n == chosen)} |item i{n} size:{n + 1}" for n in range(3)]
        return "\n".join([f"shared |user u{who} age:{who}", *lines]) + "\n\n"

    return "".join(example(*RANDOM.integers(3, size=2).tolist()) for _ in range(200)), "".join(
        map(example, range(3))
    )


CASES = {
    "command-wide": (wide, "csv", ["route", *ENDS]),
    "command-published": (wide, "csv", ["route", *ENDS, "--forecaster", "none", "--oracle", "regression"]),
    "command-long": (long, "csv", ["route", *ENDS, "--column", "speed=edge-feature"]),
    "command-shop": (shop, "csv", ["select", "--size", "2", "--action", "thing"]),
    "command-wabbit": (wabbit, "vw", ["select", "--size", "1"]),
}


def ssplib(*words):
    line = [sys.executable, "-m", "ssplib", *map(str, words), "--json"]
    return json.loads(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout)


def main(folder):
    for name, (make, extension, (job, *options)) in CASES.items():
        model, texts = folder / f"{name}.ssp", make()
        if not model.exists():
            with tempfile.TemporaryDirectory() as place:
                log, asked = (Path(place, f"{part}.{extension}") for part in ("log", "asked"))
                log.write_text(texts[0]), asked.write_text(texts[1])
                ssplib(job, "fit", log, *options, "-o", model)
                answer = ssplib(job, "predict", model, asked, *["--scores"] * (job == "select"))
            record = {"job": job, "extension": extension, "asked": texts[1], "answer": answer}
            record |= {"log": texts[0]} if name == "command-shop" else {}
            model.with_suffix(".json").write_text(json.dumps(record) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
